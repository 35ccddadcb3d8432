/*
 * The registry of rowops: the package's files, symbols and tests, compiled into the host. `sidecar
 * pin` writes the files' hashes to registry.pins. The build defines ROWOPS_CPU for the variant
 * without CUDA, and ROWOPS_URL once there is a place where the release is published.
 */
#include <sidecar_registry.h>

#include "checks.h"
#include "rowops.h"

/* The default targets of build.sh. `sidecar contract` checks that the two agree. */
#ifndef ROWOPS_TARGETS
#define ROWOPS_TARGETS "sm_75 sm_80 sm_90 sm_100f sm_120 compute_90"
#endif
#ifndef ROWOPS_VARIANT
#define ROWOPS_VARIANT "cuda13"
#endif

#define MATMUL(symbol, max_m, capability) \
	SIDECAR_OPERATION("matmul", symbol, "bf16", "nt", SIDECAR_ANY, SIDECAR_ANY, max_m, \
		capability, SIDECAR_FACT_CORRECT)
#define TEST(name, cases, tolerance) \
	SIDECAR_TEST(name, "rowops_" name "_test", "rowops_" name "_reference", cases, tolerance)

SIDECAR_REGISTRY(rowops_registry) = {
#ifdef ROWOPS_CPU
	SIDECAR_PACKAGE("rowops", ROWOPS_VERSION, SIDECAR_THIS_PLATFORM, "cpu"),
#else
	SIDECAR_PACKAGE("rowops", ROWOPS_VERSION, SIDECAR_THIS_PLATFORM, ROWOPS_VARIANT),
	SIDECAR_CUDA(ROWOPS_TARGETS),
	SIDECAR_KERNEL_NEEDS("*matmul_tensor_kernel*", 80),
	MATMUL("rowops_matmul_tensor64", 64, 80),
	MATMUL("rowops_matmul_tensor256", 256, 80),
#endif
#ifdef ROWOPS_URL
	SIDECAR_URL(ROWOPS_URL),
#endif
	MATMUL("rowops_matmul_portable", 256, SIDECAR_ANY),
#ifdef _WIN32
	SIDECAR_LIBRARY("rowops.dll"),
#else
	SIDECAR_LIBRARY("librowops.so"),
#endif
	SIDECAR_ABI("rowops_abi_version", ROWOPS_ABI_VERSION),
	SIDECAR_SYMBOL("rowops_error_string"),
	SIDECAR_SYMBOL("rowops_set_device"),
	SIDECAR_SYMBOL("rowops_alloc"),
	SIDECAR_SYMBOL("rowops_free"),
	SIDECAR_SYMBOL("rowops_upload"),
	SIDECAR_SYMBOL("rowops_download"),
	SIDECAR_SYMBOL("rowops_copy"),
	SIDECAR_SYMBOL("rowops_rmsnorm"),
	SIDECAR_SYMBOL("rowops_layernorm"),
	SIDECAR_SYMBOL("rowops_softmax"),
	SIDECAR_SYMBOL("rowops_swiglu"),
	SIDECAR_SYMBOL("rowops_score"),
	SIDECAR_SMOKE("rowops_smoke", "rowops_smoke_reference", 1e-4),
	TEST("rmsnorm", ROWOPS_RMSNORM_CASES, 1e-5),
	TEST("layernorm", ROWOPS_LAYERNORM_CASES, 1e-5),
	TEST("softmax", ROWOPS_SOFTMAX_CASES, 1e-5),
	TEST("swiglu", ROWOPS_SWIGLU_CASES, 1e-5),
	TEST("score", ROWOPS_SCORE_CASES, 1e-4),
	TEST("matmul", ROWOPS_MATMUL_CASES, 1e-4),
#ifndef ROWOPS_CPU
	TEST("huge", ROWOPS_HUGE_CASES, 1e-4),
#endif
#include "registry.pins"
	SIDECAR_END,
};
