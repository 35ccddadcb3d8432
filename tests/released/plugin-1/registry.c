#include <sidecar_registry.h>

SIDECAR_REGISTRY(plugged) = { SIDECAR_PACKAGE("plugged", "1.0", "linux-x86_64", "cpu"),
	SIDECAR_LIBRARY("libb.so"), SIDECAR_PLUGIN("libprovider.so"),
	SIDECAR_SMOKE("b_smoke", "b_smoke_reference", 1e-4),
#include "registry.pins"
	SIDECAR_END };
