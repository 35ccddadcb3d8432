/* A registry with the rows that came with the audit's second edition. */
#include <sidecar_registry.h>

SIDECAR_REGISTRY(second) = { SIDECAR_PACKAGE("second", "1.0", "linux-x86_64", "cpu"),
	SIDECAR_AUDIT(2), SIDECAR_CPU("x86-64-v2"),
#include "registry.pins"
	SIDECAR_END };
