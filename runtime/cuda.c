#include "runtime/cuda.h"

#include <string.h>

#include "registry/system.h"

static bool bind_call(const struct sdc_cuda *cuda, const char *name, void *function)
{
	void *address = sdc_linker_find(cuda->library, name, NULL);

	memcpy(function, &address, sizeof(address));
	return address;
}

bool sdc_cuda_open(struct sdc_cuda *cuda, const char *path, struct sdc_load_error *error)
{
	*cuda = (struct sdc_cuda){ .library = sdc_linker_load_external(
					   path[0] ? path : SDC_DRIVER_SONAME, error) };
	if (!cuda->library)
		return false;
	bind_call(cuda, "cuInit", &cuda->init);
	bind_call(cuda, "cuDeviceGetCount", &cuda->device_count);
	bind_call(cuda, "cuDeviceGet", &cuda->device);
	bind_call(cuda, "cuDeviceGetAttribute", &cuda->attribute);
	bind_call(cuda, "cuDriverGetVersion", &cuda->version);
	bind_call(cuda, "cuDeviceGetName", &cuda->device_name);
	bind_call(cuda, "cuGetErrorName", &cuda->error_name);
	bind_call(cuda, "cuDevicePrimaryCtxRetain", &cuda->retain_context);
	bind_call(cuda, "cuCtxSetCurrent", &cuda->set_context);
	bind_call(cuda, "cuCtxSynchronize", &cuda->synchronize);
	bind_call(cuda, "cuMemGetInfo_v2", &cuda->memory);
	/* The second version tells MIG instances apart. */
	if (!bind_call(cuda, "cuDeviceGetUuid_v2", &cuda->device_uuid))
		bind_call(cuda, "cuDeviceGetUuid", &cuda->device_uuid);
	if (!bind_call(cuda, "cuDevicePrimaryCtxRelease_v2", &cuda->release_context))
		bind_call(cuda, "cuDevicePrimaryCtxRelease", &cuda->release_context);
	return sdc_cuda_is_complete(cuda);
}

bool sdc_cuda_is_complete(const struct sdc_cuda *cuda)
{
	return cuda->init && cuda->device_count && cuda->device && cuda->attribute;
}

int sdc_cuda_compute_mode(const struct sdc_cuda *cuda, int device)
{
	int mode = 0;

	cuda->attribute(&mode, SDC_CUDA_COMPUTE_MODE, device);
	return mode;
}
