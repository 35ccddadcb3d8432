/*
 * The backend's tests, which registry.c lists. Each is a pair of functions: one runs the backend
 * and one computes a reference. sidecar calls both with the same seed and compares the results.
 */
#ifndef ROWOPS_CHECKS_H
#define ROWOPS_CHECKS_H

#include <sidecar_test.h>

#include "rowops.h"

#define ROWOPS_RMSNORM_CASES 64
#define ROWOPS_LAYERNORM_CASES 48
#define ROWOPS_SOFTMAX_CASES 64
#define ROWOPS_SWIGLU_CASES 32
#define ROWOPS_SCORE_CASES 20
#define ROWOPS_MATMUL_CASES 24
#define ROWOPS_HUGE_CASES 9

ROWOPS_EXPORT sidecar_test_fn rowops_smoke, rowops_smoke_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_rmsnorm_test, rowops_rmsnorm_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_layernorm_test, rowops_layernorm_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_softmax_test, rowops_softmax_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_swiglu_test, rowops_swiglu_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_score_test, rowops_score_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_matmul_test, rowops_matmul_reference;
ROWOPS_EXPORT sidecar_test_fn rowops_huge_test, rowops_huge_reference;

#endif
