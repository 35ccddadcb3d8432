/* One matrix product as a ggml graph, for the smoke test and the host. */
#ifndef PRODUCT_H
#define PRODUCT_H

#include <stdbool.h>
#include <stdint.h>

#include <ggml-alloc.h>
#include <ggml-backend.h>

/* Large enough that the CUDA backend hands it to cuBLAS. */
enum { SIDE = 128, CELLS = SIDE * SIDE };

struct inputs {
	float a[CELLS], b[CELLS];
};

static inline float next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (float)(*seed >> 40) / (1 << 23) - 1;
}

static inline void make_inputs(uint64_t seed, struct inputs *inputs)
{
	for (int i = 0; i < CELLS; i++) {
		inputs->a[i] = next_random(&seed);
		inputs->b[i] = next_random(&seed);
	}
}

/* out[j * SIDE + i] is the dot product of row i of a and row j of b. */
static inline enum ggml_status multiply(
	ggml_backend_t backend, const struct inputs *inputs, float out[CELLS])
{
	struct ggml_context *context = ggml_init((struct ggml_init_params){
		.mem_size = 3 * ggml_tensor_overhead() + ggml_graph_overhead(), .no_alloc = true });
	struct ggml_tensor *a = ggml_new_tensor_2d(context, GGML_TYPE_F32, SIDE, SIDE);
	struct ggml_tensor *b = ggml_new_tensor_2d(context, GGML_TYPE_F32, SIDE, SIDE);
	struct ggml_tensor *product = ggml_mul_mat(context, a, b);
	struct ggml_cgraph *graph = ggml_new_graph(context);
	ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(context, backend);
	enum ggml_status status = GGML_STATUS_ALLOC_FAILED;

	if (buffer) {
		ggml_build_forward_expand(graph, product);
		ggml_backend_tensor_set(a, inputs->a, 0, sizeof(inputs->a));
		ggml_backend_tensor_set(b, inputs->b, 0, sizeof(inputs->b));
		status = ggml_backend_graph_compute(backend, graph);
	}
	if (status == GGML_STATUS_SUCCESS)
		ggml_backend_tensor_get(product, out, 0, ggml_nbytes(product));
	ggml_backend_buffer_free(buffer);
	ggml_free(context);
	return status;
}

#endif
