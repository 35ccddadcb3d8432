/*
 * rowops: the whole interface between the example host and its backend. The host needs no CUDA to
 * build or to start.
 *
 * Functions return 0, a CUDA error, or one of the errors below. Matrices are dense, row-major and
 * in device memory. An operation queues its work on @stream, a cudaStream_t or NULL, and does not
 * wait for it. One that rejects its arguments has written nothing.
 */
#ifndef ROWOPS_H
#define ROWOPS_H

#include <stddef.h>
#include <stdint.h>

#define ROWOPS_VERSION "1.0.0"
#define ROWOPS_ABI_VERSION 1

#define ROWOPS_MOST_CANDIDATES 255

enum { ROWOPS_BAD_ARGUMENT = 1000, ROWOPS_NO_MEMORY, ROWOPS_TOO_MANY_CANDIDATES };
enum { ROWOPS_DOT, ROWOPS_COSINE };

/* The upper half of a float32. */
typedef uint16_t rowops_bf16;

typedef int rowops_abi_version_fn(void);
typedef const char *rowops_error_string_fn(int error);

/* Chooses the device for the calling thread. */
typedef int rowops_set_device_fn(int device);

typedef int rowops_alloc_fn(void **memory, size_t size);
typedef int rowops_free_fn(void *memory);

/* These two wait for @stream, so they also return the error of any work queued before them. */
typedef int rowops_upload_fn(void *to_device, const void *from_host, size_t size, void *stream);
typedef int rowops_download_fn(void *to_host, const void *from_device, size_t size, void *stream);

/* Copies within the device, without waiting. */
typedef int rowops_copy_fn(void *to, const void *from, size_t size, void *stream);

/*
 * With x = in + residual: out = x / sqrt(mean(x^2) + epsilon) * weight, row by row. @residual is a
 * matrix and @weight has a value for each column; either may be NULL. Here and in the next three,
 * @out may be one of the input matrices.
 */
typedef int rowops_rmsnorm_fn(float *out, const float *in, const float *residual,
	const float *weight, size_t rows, size_t columns, float epsilon, void *stream);

/* out = (in - mean) / sqrt(variance + epsilon) * weight + bias. The last two may be NULL. */
typedef int rowops_layernorm_fn(float *out, const float *in, const float *weight, const float *bias,
	size_t rows, size_t columns, float epsilon, void *stream);

/* -INFINITY masks an element. A row that is all masked gives NaN. */
typedef int rowops_softmax_fn(
	float *out, const float *in, size_t rows, size_t columns, void *stream);

/* out = silu(gate) * up, element by element. */
typedef int rowops_swiglu_fn(
	float *out, const float *gate, const float *up, size_t count, void *stream);

/*
 * out[q] = softmax over c of scale * measure(queries[q], candidates[q][c]), for @count candidates
 * to each question. For ROWOPS_COSINE a norm is max(sqrt(sum of squares), epsilon), and @epsilon
 * must be above zero.
 */
typedef int rowops_score_fn(float *out, const float *queries, const float *candidates,
	size_t questions, size_t count, size_t columns, int measure, float scale, float epsilon,
	void *stream);

/* out[m][n] = a[m][k] times the transpose of b[n][k], summed in float32. */
typedef int rowops_matmul_fn(float *out, const rowops_bf16 *a, const rowops_bf16 *b, size_t m,
	size_t k, size_t n, void *stream);

/* The backend is compiled with hidden visibility, and exports only what is marked. */
#ifdef _WIN32
#define ROWOPS_VISIBLE __declspec(dllexport)
#else
#define ROWOPS_VISIBLE __attribute__((visibility("default")))
#endif

#ifdef __cplusplus
#define ROWOPS_EXPORT extern "C" ROWOPS_VISIBLE
#else
#define ROWOPS_EXPORT ROWOPS_VISIBLE
#endif

ROWOPS_EXPORT rowops_abi_version_fn rowops_abi_version;
ROWOPS_EXPORT rowops_error_string_fn rowops_error_string;
ROWOPS_EXPORT rowops_set_device_fn rowops_set_device;
ROWOPS_EXPORT rowops_alloc_fn rowops_alloc;
ROWOPS_EXPORT rowops_free_fn rowops_free;
ROWOPS_EXPORT rowops_upload_fn rowops_upload;
ROWOPS_EXPORT rowops_download_fn rowops_download;
ROWOPS_EXPORT rowops_copy_fn rowops_copy;
ROWOPS_EXPORT rowops_rmsnorm_fn rowops_rmsnorm;
ROWOPS_EXPORT rowops_layernorm_fn rowops_layernorm;
ROWOPS_EXPORT rowops_softmax_fn rowops_softmax;
ROWOPS_EXPORT rowops_swiglu_fn rowops_swiglu;
ROWOPS_EXPORT rowops_score_fn rowops_score;

/*
 * Choose among these with sidecar_select(). The last two trap in code that was compiled for a
 * compute capability below 8.0.
 */
ROWOPS_EXPORT rowops_matmul_fn rowops_matmul_portable;
ROWOPS_EXPORT rowops_matmul_fn rowops_matmul_tensor64;
ROWOPS_EXPORT rowops_matmul_fn rowops_matmul_tensor256;

#endif
