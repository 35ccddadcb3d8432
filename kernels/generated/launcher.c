#include "launcher.h"

#include <stdlib.h>

#include <cuda.h>

#include "../problem.h"
#include "kernel_info.h"

struct rowops_kernel {
	CUmodule module;
	CUfunction function;
	struct rowops_kernel_info info;
};

int rowops_abi_version(void)
{
	return ROWOPS_ABI_VERSION;
}

const char *rowops_error_string(int error)
{
	const char *text = NULL;

	switch (error) {
	case ROWOPS_BAD_ARGUMENT:
		return "a buffer is missing or is not aligned to 16 bytes";
	case ROWOPS_NO_MEMORY:
		return "out of memory";
	case ROWOPS_TOO_MUCH_SHARED_MEMORY:
		return "the kernel needs more shared memory than this GPU allows";
	default:
		return cuGetErrorString((CUresult)error, &text) ? "unknown error" : text;
	}
}

/* Like the CUDA runtime, this keeps the device's primary context until the process ends. */
int rowops_set_device(int device)
{
	CUcontext context;
	CUdevice handle;
	CUresult error = cuInit(0);

	if (!error)
		error = cuDeviceGet(&handle, device);
	if (!error)
		error = cuDevicePrimaryCtxRetain(&context, handle);
	return (int)(error ? error : cuCtxSetCurrent(context));
}

static CUresult read_attribute(int *value, CUdevice_attribute attribute)
{
	CUdevice device;
	CUresult error = cuCtxGetDevice(&device);

	return error ? error : cuDeviceGetAttribute(value, attribute, device);
}

int current_capability(int *capability)
{
	int major = 0, minor = 0;
	CUresult error = read_attribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);

	if (!error)
		error = read_attribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
	*capability = 10 * major + minor;
	return (int)error;
}

int rowops_alloc(void **memory, size_t size)
{
	CUdeviceptr address = 0;
	CUresult error = cuMemAlloc(&address, size);

	*memory = (void *)address; /* NOLINT(performance-no-int-to-ptr) */
	return (int)error;
}

int rowops_free(void *memory)
{
	return memory ? (int)cuMemFree((CUdeviceptr)memory) : 0;
}

int rowops_upload(void *to_device, const void *from_host, size_t size, void *stream)
{
	CUresult error = cuMemcpyHtoDAsync((CUdeviceptr)to_device, from_host, size, stream);

	return (int)(error ? error : cuStreamSynchronize(stream));
}

int rowops_download(void *to_host, const void *from_device, size_t size, void *stream)
{
	CUresult error = cuMemcpyDtoHAsync(to_host, (CUdeviceptr)from_device, size, stream);

	return (int)(error ? error : cuStreamSynchronize(stream));
}

int rowops_copy(void *to, const void *from, size_t size, void *stream)
{
	return (int)cuMemcpyDtoDAsync((CUdeviceptr)to, (CUdeviceptr)from, size, stream);
}

static CUresult find_function(struct rowops_kernel *kernel)
{
	CUdeviceptr address;
	size_t size;
	CUresult error = cuModuleGetGlobal(&address, &size, kernel->module, "rowops_kernel_info");

	if (!error && size != sizeof(kernel->info))
		error = CUDA_ERROR_INVALID_IMAGE;
	if (!error)
		error = cuMemcpyDtoH(&kernel->info, address, size);
	return error ? error
		     : cuModuleGetFunction(&kernel->function, kernel->module, kernel->info.name);
}

/* A kernel gets more than 48 KiB only if it asks. */
static int reserve_shared_memory(const struct rowops_kernel *kernel)
{
	int limit = 0, fixed = 0;
	CUresult error =
		read_attribute(&limit, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);

	if (!error)
		error = cuFuncGetAttribute(
			&fixed, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->function);
	if (error)
		return (int)error;
	if ((int64_t)kernel->info.shared_bytes + fixed > limit)
		return ROWOPS_TOO_MUCH_SHARED_MEMORY;
	return (int)cuFuncSetAttribute(kernel->function,
		CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)kernel->info.shared_bytes);
}

int rowops_kernel_load(struct rowops_kernel **kernel, const void *cubin)
{
	struct rowops_kernel *made = calloc(1, sizeof(*made));
	int error = made ? (int)cuModuleLoadData(&made->module, cubin) : ROWOPS_NO_MEMORY;

	*kernel = NULL;
	if (error) {
		free(made);
		return error;
	}
	error = (int)find_function(made);
	if (!error && made->info.shared_bytes > 0)
		error = reserve_shared_memory(made);
	if (error)
		rowops_kernel_unload(made);
	else
		*kernel = made;
	return error;
}

void rowops_kernel_unload(struct rowops_kernel *kernel)
{
	if (kernel)
		cuModuleUnload(kernel->module);
	free(kernel);
}

int rowops_kernel_launch(const struct rowops_kernel *kernel, void *const *buffers, void *stream)
{
	void *values[] = { buffers[OUT], buffers[FIRST], buffers[SECOND], buffers[WEIGHTS],
		buffers[BIASES] };
	void *parameters[BUFFERS];

	for (int i = 0; i < BUFFERS; i++) {
		if ((uintptr_t)values[i] % 16 != 0 || (i < 2 && !values[i]))
			return ROWOPS_BAD_ARGUMENT;
		parameters[i] = &values[i];
	}
	return (int)cuLaunchKernel(kernel->function, kernel->info.blocks, 1, 1,
		kernel->info.threads, 1, 1, kernel->info.shared_bytes, stream, parameters, NULL);
}
