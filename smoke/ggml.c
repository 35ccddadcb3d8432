/*
 * The smoke test for ggml: matrix products in four types, on each backend that the engine would
 * use. It gives the graph straight to a backend, so ggml's scheduler cannot move it to the CPU. The
 * declarations follow ggml.h, ggml-alloc.h and ggml-backend.h, whose pointers are all opaque here.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "smoke/ggml_weights.h"

SMOKE_EXPORT sidecar_test_fn ggml_smoke, ggml_smoke_reference;

enum { BATCH = 32, CPU_DEVICE = 0, ALLOC_FAILED = -2 };

/* One column takes the kernels that generate a token. A batch takes cuBLAS, or those for prompts.
 */
static const struct product {
	enum weight_type type;
	size_t columns;
} products[] = { { F32, 1 }, { F16, 1 }, { Q8_0, 1 }, { Q4_K, 1 }, { F16, BATCH },
	{ Q4_K, BATCH } };

enum { PRODUCTS = sizeof(products) / sizeof(products[0]), MOST_CELLS = WEIGHT_ROWS * BATCH };

struct init_params {
	size_t size;
	void *memory;
	bool no_alloc;
};

static struct {
	void *(*init)(struct init_params params);
	void (*free)(void *context);
	size_t (*tensor_overhead)(void);
	size_t (*graph_overhead)(void);
	void *(*new_tensor_2d)(void *context, int type, int64_t width, int64_t height);
	void *(*mul_mat)(void *context, void *a, void *b);
	void *(*new_graph)(void *context);
	void (*build_forward_expand)(void *graph, void *tensor);
	const char *(*backend_reg_name)(void *reg);
	size_t (*backend_reg_dev_count)(void *reg);
	void *(*backend_reg_dev_get)(void *reg, size_t index);
	smoke_fn *(*backend_reg_get_proc_address)(void *reg, const char *name);
	int (*backend_dev_type)(void *device);
	void *(*backend_dev_init)(void *device, const char *params);
	bool (*backend_supports_op)(void *backend, const void *tensor);
	void *(*backend_alloc_ctx_tensors)(void *context, void *backend);
	void (*backend_tensor_set)(void *tensor, const void *data, size_t offset, size_t size);
	void (*backend_tensor_get)(const void *tensor, void *data, size_t offset, size_t size);
	int (*backend_graph_compute)(void *backend, void *graph);
	void (*backend_buffer_free)(void *buffer);
	void (*backend_free)(void *backend);
} ggml;

static struct weights weights[PRODUCTS];
static float activations[BATCH * SMOKE_DEPTH];
static double expected[PRODUCTS * MOST_CELLS];

static int bind_functions(const struct sidecar_test *test)
{
	const char *(*version)(void) = (const char *(*)(void))smoke_function(test, "ggml_version");
	const char *lacking = NULL;

#define BIND(name) SMOKE_BIND(test, ggml, ggml_, name, lacking)
	BIND(init);
	BIND(free);
	BIND(tensor_overhead);
	BIND(graph_overhead);
	BIND(new_tensor_2d);
	BIND(mul_mat);
	BIND(new_graph);
	BIND(build_forward_expand);
	BIND(backend_reg_name);
	BIND(backend_reg_dev_count);
	BIND(backend_reg_dev_get);
	BIND(backend_reg_get_proc_address);
	BIND(backend_dev_type);
	BIND(backend_dev_init);
	BIND(backend_supports_op);
	BIND(backend_alloc_ctx_tensors);
	BIND(backend_tensor_set);
	BIND(backend_tensor_get);
	BIND(backend_graph_compute);
	BIND(backend_buffer_free);
	BIND(backend_free);
	if (!lacking)
		return 0;
	return SMOKE_FAIL("cannot test ggml %s, which lacks %s",
		version ? version() : "of an unknown version", lacking);
}

/* Makes the inputs, writes the right results to @out, and returns their number. */
static size_t prepare(uint64_t seed, double *out)
{
	size_t count = 0;

	/* ggml rounds each 32 of these to bytes. That is exact if the largest is 127 / 128. */
	smoke_fill(activations, BATCH, &seed);
	for (size_t i = 0; i < sizeof(activations) / sizeof(activations[0]); i += 32)
		activations[i] = (activations[i] < 0 ? -127.0F : 127.0F) / 128;
	for (size_t i = 0; i < PRODUCTS; i++) {
		smoke_make_weights(&weights[i], products[i].type, &seed);
		smoke_multiply(weights[i].values, WEIGHT_ROWS, activations, products[i].columns,
			out + count);
		count += WEIGHT_ROWS * products[i].columns;
	}
	return count;
}

/* @out starts as the right results, and ends as the worst that any backend gave for each. */
static void keep_worst(void *const results[PRODUCTS], double *out)
{
	float got[MOST_CELLS];
	size_t at = 0;

	for (size_t i = 0; i < PRODUCTS; i++) {
		const size_t cells = WEIGHT_ROWS * products[i].columns;

		if (results[i])
			ggml.backend_tensor_get(results[i], got, 0, cells * sizeof(float));
		for (size_t n = 0; n < cells; n++, at++) {
			if (results[i] &&
				(isnan(got[n]) ||
					fabs(got[n] - expected[at]) > fabs(out[at] - expected[at])))
				out[at] = got[n];
		}
	}
}

static int compute(void *context, void *backend, const char *name, double *out)
{
	static const float zeros[MOST_CELLS];
	void *a[PRODUCTS], *b[PRODUCTS], *results[PRODUCTS] = { 0 };
	void *graph = ggml.new_graph(context), *buffer;
	int status;

	for (size_t i = 0; i < PRODUCTS; i++) {
		const int type = (int)products[i].type;

		/* ggml gives BLAS only batches. */
		if (strcmp(name, "BLAS") == 0 && products[i].columns < BATCH)
			continue;
		a[i] = ggml.new_tensor_2d(context, type, SMOKE_DEPTH, WEIGHT_ROWS);
		b[i] = ggml.new_tensor_2d(context, F32, SMOKE_DEPTH, (int64_t)products[i].columns);
		results[i] = ggml.mul_mat(context, a[i], b[i]);
		if (!ggml.backend_supports_op(backend, results[i]))
			return SMOKE_FAIL("ggml's %s backend cannot multiply type %d", name, type);
		ggml.build_forward_expand(graph, results[i]);
	}
	buffer = ggml.backend_alloc_ctx_tensors(context, backend);
	if (!buffer)
		return SMOKE_OUT_OF_MEMORY;
	for (size_t i = 0; i < PRODUCTS; i++) {
		const size_t column_bytes = products[i].columns * sizeof(float);

		if (!results[i])
			continue;
		ggml.backend_tensor_set(a[i], weights[i].bytes, 0, weights[i].size);
		ggml.backend_tensor_set(b[i], activations, 0, column_bytes * SMOKE_DEPTH);
		/* The memory may still hold another backend's results. */
		ggml.backend_tensor_set(results[i], zeros, 0, column_bytes * WEIGHT_ROWS);
	}
	status = ggml.backend_graph_compute(backend, graph);
	if (status == 0)
		keep_worst(results, out);
	ggml.backend_buffer_free(buffer);
	if (status == ALLOC_FAILED)
		return SMOKE_OUT_OF_MEMORY;
	return status ? SMOKE_FAIL("ggml's %s backend gave status %d", name, status) : 0;
}

static int test_device(void *reg, size_t index, double *out)
{
	const char *name = ggml.backend_reg_name(reg);
	void *backend = ggml.backend_dev_init(ggml.backend_reg_dev_get(reg, index), NULL);
	const size_t size = ggml.tensor_overhead() * 3 * PRODUCTS + ggml.graph_overhead();
	smoke_fn *set_threads =
		ggml.backend_reg_get_proc_address(reg, "ggml_backend_set_n_threads");
	void *context;
	int error;

	if (!backend)
		return SMOKE_FAIL("ggml's %s backend does not start", name);
	/* ggml's threads wait for each other by spinning, which is slow where cores are few. */
	if (set_threads)
		((void (*)(void *, int))set_threads)(backend, 1);
	context = ggml.init((struct init_params){ size, NULL, true });
	error = context ? compute(context, backend, name, out) : SMOKE_FAIL("ggml_init failed");
	ggml.free(context);
	ggml.backend_free(backend);
	return error;
}

/*
 * Returns the backend called @name, or NULL. Of several modules it takes the one with the highest
 * score, as ggml does; 0 means that this CPU cannot run it. A build without GGML_BACKEND_DL has no
 * modules, and exports the function @linked.
 */
static void *find_backend(const char *name, const char *linked)
{
	const size_t count = smoke_library_count();
	void *best = NULL;
	int best_score = 0;

	for (size_t i = 0; i < count; i++) {
		smoke_fn *init = smoke_library_function(i, "ggml_backend_init");
		smoke_fn *scorer = smoke_library_function(i, "ggml_backend_score");
		const int score = scorer ? ((int (*)(void))scorer)() : 1;
		void *reg;

		init = init ? init : smoke_library_function(i, linked);
		reg = init && score > best_score ? ((void *(*)(void))init)() : NULL;
		if (reg && strcmp(ggml.backend_reg_name(reg), name) == 0) {
			best = reg;
			best_score = score;
		}
	}
	return best;
}

static int test_cuda(const struct sidecar_test *test, double *out)
{
	void *reg = find_backend("CUDA", "ggml_backend_cuda_reg");
	const size_t index = (size_t)test->device;

	if (!reg)
		return SMOKE_FAIL("no library of the package is ggml's CUDA backend");
	if (index >= ggml.backend_reg_dev_count(reg)) {
		/* ggml only logs why the CUDA runtime did not start. */
		smoke_fn *count_devices = smoke_function(test, "cudaGetDeviceCount");
		const int error = count_devices ? ((int (*)(int *))count_devices)(&(int){ 0 }) : 0;

		return error ? error : SIDECAR_TEST_NO_DEVICE;
	}
	if (ggml.backend_dev_type(ggml.backend_reg_dev_get(reg, index)) == CPU_DEVICE)
		return SMOKE_FAIL("the device of ggml's CUDA backend is the CPU");
	return test_device(reg, index, out);
}

/* sidecar has set GGML_VK_VISIBLE_DEVICES, as it will for the engine, so ggml has one device. */
static int test_vulkan(double *out)
{
	void *reg = find_backend("Vulkan", "ggml_backend_vk_reg");

	if (!reg)
		return SMOKE_FAIL("the package has no Vulkan backend of ggml that starts");
	if (ggml.backend_reg_dev_count(reg) != 1)
		return SMOKE_FAIL("ggml's Vulkan backend has %zu devices, not just the chosen one",
			ggml.backend_reg_dev_count(reg));
	return test_device(reg, 0, out);
}

/* Where sidecar has chosen no GPU, ggml still uses one if it finds one. */
static int test_any_gpu(double *out, bool *tested)
{
	void *reg = find_backend("CUDA", "ggml_backend_cuda_reg");

	if (!reg || ggml.backend_reg_dev_count(reg) == 0)
		reg = find_backend("Vulkan", "ggml_backend_vk_reg");
	*tested = reg && ggml.backend_reg_dev_count(reg) > 0;
	return *tested ? test_device(reg, 0, out) : 0;
}

int ggml_smoke(const struct sidecar_test *test, double *out, size_t *count)
{
	bool tested = test->device >= 0;
	int error = bind_functions(test);
	void *blas, *cpu;

	if (error)
		return error;
	*count = prepare(test->seed, expected);
	memcpy(out, expected, *count * sizeof(*out));
	if (test->device < 0)
		error = test_any_gpu(out, &tested);
	else
		error = getenv("SIDECAR_VULKAN_DEVICE") ? test_vulkan(out) : test_cuda(test, out);
	blas = error ? NULL : find_backend("BLAS", "ggml_backend_blas_reg");
	if (blas)
		error = test_device(blas, 0, out);
	if (error)
		return error;
	cpu = find_backend("CPU", "ggml_backend_cpu_reg");
	if (cpu)
		return test_device(cpu, 0, out);
	if (smoke_function(test, "ggml_backend_cpu_reg"))
		return SMOKE_FAIL("none of ggml's CPU modules can run on this CPU");
	if (tested)
		return 0;
	return SMOKE_FAIL("the package has no backend of ggml that works without a GPU");
}

int ggml_smoke_reference(const struct sidecar_test *test, double *out, size_t *count)
{
	*count = prepare(test->seed, out);
	return 0;
}
