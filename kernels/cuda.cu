/*
 * The CUDA variant of the backend. All kernels are in this one translation unit to save build time:
 * nvcc parses CUDA's headers again for each unit and each target.
 */
#include "matmul.cuh"
#include "rows.cuh"
#include "score.cuh"

const char *device_error_string(int error)
{
	return cudaGetErrorString((cudaError_t)error);
}

int rowops_set_device(int device)
{
	return cudaSetDevice(device);
}

int rowops_alloc(void **memory, size_t size)
{
	return cudaMalloc(memory, size);
}

int rowops_free(void *memory)
{
	return cudaFree(memory);
}

static int transfer(void *to, const void *from, size_t size, cudaMemcpyKind kind, void *stream)
{
	int error = cudaMemcpyAsync(to, from, size, kind, (cudaStream_t)stream);

	return error ? error : cudaStreamSynchronize((cudaStream_t)stream);
}

int rowops_upload(void *to_device, const void *from_host, size_t size, void *stream)
{
	return transfer(to_device, from_host, size, cudaMemcpyHostToDevice, stream);
}

int rowops_download(void *to_host, const void *from_device, size_t size, void *stream)
{
	return transfer(to_host, from_device, size, cudaMemcpyDeviceToHost, stream);
}

int rowops_copy(void *to, const void *from, size_t size, void *stream)
{
	return cudaMemcpyAsync(to, from, size, cudaMemcpyDeviceToDevice, (cudaStream_t)stream);
}
