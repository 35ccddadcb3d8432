#include "rmsnorm.h"

constexpr int THREADS = 256;

/* One block for each row. */
static __global__ void rmsnorm(
	const float *x, const float *weight, float *out, int columns, float epsilon)
{
	__shared__ float sums[THREADS];
	const size_t start = size_t(blockIdx.x) * columns;
	float sum = 0;

	for (size_t i = threadIdx.x; i < size_t(columns); i += THREADS)
		sum += x[start + i] * x[start + i];
	sums[threadIdx.x] = sum;
	__syncthreads();
	for (unsigned half = THREADS / 2; half > 0; half /= 2) {
		if (threadIdx.x < half)
			sums[threadIdx.x] += sums[threadIdx.x + half];
		__syncthreads();
	}
	const float scale = rsqrtf(sums[0] / columns + epsilon);

	for (size_t i = threadIdx.x; i < size_t(columns); i += THREADS)
		out[start + i] = x[start + i] * scale * weight[i];
}

cudaError_t launch_rmsnorm(const float *x, const float *weight, float *out, int rows, int columns,
	float epsilon, cudaStream_t stream)
{
	rmsnorm<<<rows, THREADS, 0, stream>>>(x, weight, out, columns, epsilon);
	return cudaGetLastError();
}
