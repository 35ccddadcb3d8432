/*
 * A smoke test for cuBLAS: one matrix product, compared with a float64 reference. It started as the
 * template that `sidecar init` writes.
 */
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <sidecar_test.h>

enum { SIDE = 64, CELLS = SIDE * SIDE };

sidecar_test_fn cublas_smoke, cublas_smoke_reference;

struct matrices {
	float a[CELLS], b[CELLS], c[CELLS];
};

static float next_random(uint64_t *seed)
{
	*seed = *seed * 6364136223846793005U + 1442695040888963407U;
	return (float)(*seed >> 40) / (1 << 23) - 1;
}

static void make_inputs(uint64_t seed, struct matrices *m)
{
	for (int i = 0; i < CELLS; i++) {
		m->a[i] = next_random(&seed);
		m->b[i] = next_random(&seed);
		m->c[i] = 0;
	}
}

/* cuBLAS statuses overlap with CUDA's error codes, so 1000 is added to tell them apart. */
static int multiply(struct matrices *m)
{
	const float one = 1, zero = 0;
	cublasHandle_t handle;
	cublasStatus_t status = cublasCreate(&handle);

	if (status == CUBLAS_STATUS_SUCCESS) {
		status = cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, SIDE, SIDE, SIDE, &one, m->a,
			SIDE, m->b, SIDE, &zero, m->c, SIDE);
		cublasDestroy(handle);
	}
	return status == CUBLAS_STATUS_SUCCESS ? 0 : 1000 + (int)status;
}

int cublas_smoke(const struct sidecar_test *test, double *out, size_t *count)
{
	struct matrices host;
	void *device = NULL;
	int error = (int)cudaSetDevice(test->device);

	make_inputs(test->seed, &host);
	error = error ? error : (int)cudaMalloc(&device, sizeof(host));
	error = error ? error
		      : (int)cudaMemcpy(device, &host, sizeof(host), cudaMemcpyHostToDevice);
	error = error ? error : multiply(device);
	error = error ? error
		      : (int)cudaMemcpy(&host, device, sizeof(host), cudaMemcpyDeviceToHost);
	cudaFree(device);
	for (int i = 0; i < CELLS; i++)
		out[i] = host.c[i];
	*count = CELLS;
	return error;
}

int cublas_smoke_reference(const struct sidecar_test *test, double *out, size_t *count)
{
	struct matrices m;

	make_inputs(test->seed, &m);
	for (int i = 0; i < CELLS; i++) {
		out[i] = 0;
		for (int k = 0; k < SIDE; k++)
			out[i] += (double)m.a[k * SIDE + i % SIDE] * m.b[i / SIDE * SIDE + k];
	}
	*count = CELLS;
	return 0;
}
