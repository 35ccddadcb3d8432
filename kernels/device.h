/*
 * The functions that each variant implements, besides the memory functions in rowops.h: cuda.cu for
 * a GPU, and cpu.c without one. rowops.c has already checked the arguments, and no output is empty.
 */
#ifndef ROWOPS_DEVICE_H
#define ROWOPS_DEVICE_H

#include <stdbool.h>

#include "rowops.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The arguments of RMSNorm or, if @centred, of LayerNorm. */
struct norm {
	float *out;
	const float *in, *residual, *weight, *bias;
	size_t rows, columns;
	float epsilon;
	bool centred;
};

enum matmul_path { MATMUL_PORTABLE, MATMUL_TENSOR64, MATMUL_TENSOR256 };

int device_norm(struct norm norm, void *stream);
rowops_softmax_fn device_softmax;
rowops_swiglu_fn device_swiglu;
rowops_score_fn device_score;
int device_matmul(enum matmul_path path, float *out, const rowops_bf16 *a, const rowops_bf16 *b,
	size_t m, size_t k, size_t n, void *stream);
rowops_error_string_fn device_error_string;

/* CUDA only: the compute capability that the code for this device was compiled for, such as 80. */
int device_code_capability(int *capability);

#ifdef __cplusplus
}
#endif

#endif
