/*
 * The host's side of the backend. For each call it selects a cubin, loads it on first use, pads M
 * up to the bucket, and computes on the CPU if any of that fails. One thread uses an engine at a
 * time.
 */
#ifndef ROWOPS_ENGINE_H
#define ROWOPS_ENGINE_H

#include <sidecar.h>

#include "../problem.h"
#include "int4.h"

/* Set @backend and @device, and zero the rest. Without a backend, everything runs on the CPU. */
struct engine {
	struct sidecar *backend;
	int device;
	struct loaded_kernel *kernels;
	char note[1100]; /* the last call's cubin, or why it did not run on the GPU */
};

/* The weights of a product. Start it as { 0 }, and fill @image with int4_prepare(). */
struct weights {
	struct bf16_image image;
	void *on_device;
	uint64_t version_on_device;
};

/* The output is written only once it is complete, and so not at all after ENGINE_FAILED. */
enum engine_result { ENGINE_FAILED, ENGINE_ON_CPU, ENGINE_ON_GPU };

/*
 * RMSNorm, LayerNorm, softmax or SwiGLU. @inputs is indexed as in problem.h, with NULL for those
 * that are not wanted; the flags of @p are ignored. All buffers are in host memory, and @out may be
 * an input.
 */
enum engine_result engine_rows(
	struct engine *engine, const struct problem *p, float *out, const float *const inputs[OUT]);

/* out[m][n] = a[m][k] times the transpose of the weights. It fails if their image is not valid. */
enum engine_result engine_matmul(
	struct engine *engine, float *out, const rowops_bf16 *a, size_t m, struct weights *weights);

void engine_free_weights(struct engine *engine, struct weights *weights);

/* Unloads the kernels. Call it before sidecar_close(). */
void engine_end(struct engine *engine);

#endif
