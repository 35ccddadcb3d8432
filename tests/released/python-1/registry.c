/* A registry with SIDECAR_PYTHON. Its library has one function, which squares a double. */
#include <sidecar_registry.h>

SIDECAR_REGISTRY(square) = { SIDECAR_PACKAGE("square", "1.0", "linux-x86_64", "cpu"),
	SIDECAR_LIBRARY("libsquare.so"), SIDECAR_SYMBOL("square"), SIDECAR_PYTHON("smoke.py"),
	SIDECAR_SMOKE("smoke", "smoke_reference", 1e-4),
#include "registry.pins"
	SIDECAR_END };
