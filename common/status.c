/* The names of the statuses. */
#include <sidecar.h>

#include "common/util.h"

static const struct {
	enum sidecar_status status;
	const char *name;
} names[] = {
	{ SIDECAR_OK, "ok" },
	{ SIDECAR_REGISTRY_INVALID, "registry-invalid" },
	{ SIDECAR_PACKAGE_MISSING, "package-missing" },
	{ SIDECAR_PACKAGE_INCOMPLETE, "package-incomplete" },
	{ SIDECAR_INTEGRITY_FAILED, "integrity-failed" },
	{ SIDECAR_RELEASE_MISMATCH, "release-mismatch" },
	{ SIDECAR_CONTRACT_VIOLATED, "contract-violated" },
	{ SIDECAR_UNQUALIFIED, "unqualified" },
	{ SIDECAR_SIGNATURE_INVALID, "signature-invalid" },
	{ SIDECAR_LOAD_FAILED, "load-failed" },
	{ SIDECAR_ABI_MISMATCH, "abi-mismatch" },
	{ SIDECAR_SYMBOL_MISSING, "symbol-missing" },
	{ SIDECAR_SMOKE_FAILED, "smoke-failed" },
	{ SIDECAR_SMOKE_CRASHED, "smoke-crashed" },
	{ SIDECAR_SMOKE_TIMEOUT, "smoke-timeout" },
	{ SIDECAR_USAGE, "usage" },
	{ SIDECAR_IO_ERROR, "io-error" },
	{ SIDECAR_UNREADABLE_INPUT, "unreadable-input" },
	{ SIDECAR_LIMIT_EXCEEDED, "limit-exceeded" },
	{ SIDECAR_OUT_OF_MEMORY, "out-of-memory" },
	{ SIDECAR_COMPRESSOR_MISMATCH, "compressor-mismatch" },
	{ SIDECAR_PROBE_UNAVAILABLE, "probe-unavailable" },
	{ SIDECAR_DOWNLOAD_FAILED, "download-failed" },
	{ SIDECAR_UNSUPPORTED_PLATFORM, "unsupported-platform" },
	{ SIDECAR_NO_DRIVER, "no-driver" },
	{ SIDECAR_DRIVER_TOO_OLD, "driver-too-old" },
	{ SIDECAR_DRIVER_FAILED, "driver-failed" },
	{ SIDECAR_NO_DEVICE, "no-device" },
	{ SIDECAR_DEVICE_BUSY, "device-busy" },
	{ SIDECAR_UNSUPPORTED_DEVICE, "unsupported-device" },
	{ SIDECAR_DEPENDENCY_MISSING, "dependency-missing" },
	{ SIDECAR_DEPENDENCY_CONFLICT, "dependency-conflict" },
};

const char *sidecar_status_name(enum sidecar_status status)
{
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (names[i].status == status)
			return names[i].name;
	}
	return "unknown";
}
