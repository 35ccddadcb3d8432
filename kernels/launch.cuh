/* Helpers for all kernels: vectorized loads, reductions and launching. */
#ifndef ROWOPS_LAUNCH_CUH
#define ROWOPS_LAUNCH_CUH

#include <cuda_runtime.h>

#include "device.h"

#define WARP 32
#define MAX_THREADS 1024
/* Every kernel uses a grid-stride loop, so the grid may be smaller than the work. */
#define MAX_BLOCKS 65535

/* One load or store: four floats where the addresses allow it, and otherwise one. */
template <int N> struct alignas(N * sizeof(float)) pack {
	float at[N];
};

template <class... T> static bool is_aligned(size_t row_size, const T *...pointers)
{
	return (row_size | ... | (uintptr_t)pointers) % 16 == 0;
}

static __host__ __device__ size_t divide_up(size_t count, size_t each)
{
	return (count + each - 1) / each;
}

inline __device__ float add(float a, float b)
{
	return a + b;
}

inline __device__ float larger(float a, float b)
{
	return fmaxf(a, b);
}

/* Reduces @value across the warp. Every thread gets the result. */
template <float combine(float, float)> inline __device__ float warp_reduce(float value)
{
	for (int distance = WARP / 2; distance > 0; distance /= 2)
		value = combine(value, __shfl_xor_sync(~0U, value, distance));
	return value;
}

/*
 * Reduces @value across the block. Every thread gets the result. If this were static, nvcc would
 * put a hash of the source's path in the shared array's name, and builds would not be reproducible.
 */
template <float combine(float, float)>
inline __device__ float block_reduce(float value, float identity)
{
	__shared__ float partial[WARP];
	unsigned lane = threadIdx.x % WARP;

	value = warp_reduce<combine>(value);
	/* Wait until all threads have read the previous call's values. */
	__syncthreads();
	if (lane == 0)
		partial[threadIdx.x / WARP] = value;
	__syncthreads();
	return warp_reduce<combine>(lane < blockDim.x / WARP ? partial[lane] : identity);
}

/* Returns this launch's own error, whereas cudaGetLastError() could return an earlier call's. */
template <class... P, class... A>
static int launch(void (*kernel)(P...), size_t blocks, size_t threads, void *stream, A... arguments)
{
	cudaLaunchConfig_t config = {};

	config.gridDim = blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS;
	config.blockDim = threads < MAX_THREADS ? divide_up(threads, WARP) * WARP : MAX_THREADS;
	config.stream = (cudaStream_t)stream;
	return cudaLaunchKernelEx(&config, kernel, arguments...);
}

#endif
