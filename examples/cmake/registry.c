/* Describes the package to sidecar. The build writes its files' hashes to registry.pins. */
#include <sidecar_registry.h>

SIDECAR_REGISTRY(scale_package) = {
#ifdef WITH_CUDA
	SIDECAR_PACKAGE("scale", "1.0.0", SIDECAR_THIS_PLATFORM, "cuda"),
	SIDECAR_CUDA("sm_75 sm_80 sm_90 compute_90"),
#else
	SIDECAR_PACKAGE("scale", "1.0.0", SIDECAR_THIS_PLATFORM, "cpu"),
#endif
#ifdef _WIN32
	SIDECAR_LIBRARY("libscale.dll"),
#else
	SIDECAR_LIBRARY("libscale.so"),
#endif
	SIDECAR_SYMBOL("scale"), SIDECAR_SMOKE("scale_smoke", "scale_smoke_reference", 1e-6),
#include "registry.pins"
	SIDECAR_END
};
