// The smallest backend: it multiplies a vector by a number.
#include <sidecar_test.h>

#ifdef __CUDACC__

static __global__ void multiply(float *values, int count, float factor)
{
	int i = blockIdx.x * blockDim.x + threadIdx.x;

	if (i < count)
		values[i] *= factor;
}

extern "C" int scale(int device, float *values, int count, float factor)
{
	size_t size = count * sizeof(float);
	float *copy = nullptr;
	int error = cudaSetDevice(device);

	error = error ? error : cudaMalloc(&copy, size);
	error = error ? error : cudaMemcpy(copy, values, size, cudaMemcpyHostToDevice);
	if (!error)
		multiply<<<(count + 255) / 256, 256>>>(copy, count, factor);
	error = error ? error : cudaGetLastError();
	error = error ? error : cudaMemcpy(values, copy, size, cudaMemcpyDeviceToHost);
	cudaFree(copy);
	return error;
}

#else

extern "C" int scale(int, float *values, int count, float factor)
{
	for (int i = 0; i < count; i++)
		values[i] *= factor;
	return 0;
}

#endif

constexpr int COUNT = 1000;

static float input(const sidecar_test *test, int i)
{
	return (float)((test->seed + i * 7919u) % 1000) + 1;
}

// The smoke test. sidecar compares its results with those of the reference below.
extern "C" int scale_smoke(const sidecar_test *test, double *out, size_t *count)
{
	float values[COUNT];

	for (int i = 0; i < COUNT; i++)
		values[i] = input(test, i);
	int error = scale(test->device, values, COUNT, 0.3f);
	for (int i = 0; i < COUNT; i++)
		out[i] = values[i];
	*count = COUNT;
	return error;
}

extern "C" int scale_smoke_reference(const sidecar_test *test, double *out, size_t *count)
{
	for (int i = 0; i < COUNT; i++)
		out[i] = input(test, i) * 0.3;
	*count = COUNT;
	return 0;
}
