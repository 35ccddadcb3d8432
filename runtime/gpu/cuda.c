#include "runtime/gpu/cuda.h"

#include <string.h>

#include "common/file.h"
#include "registry/dlls.h"
#include "registry/system.h"

#ifdef _WIN32
const char sdc_driver_file[] = SDC_DRIVER_DLL;
#else
const char sdc_driver_file[] = SDC_DRIVER_SONAME;
#endif

static bool bind_call(const struct sdc_cuda *cuda, const char *name, void *function)
{
	void *address = sdc_linker_find(cuda->library, name, NULL);

	memcpy(function, &address, sizeof(address));
	return address;
}

bool sdc_cuda_open(struct sdc_cuda *cuda, const char *path, struct sdc_load_error *error)
{
	*cuda = (struct sdc_cuda){ .library = sdc_linker_load_external(
					   path[0] ? path : sdc_driver_file, error) };
	if (!cuda->library)
		return false;
	bind_call(cuda, "cuInit", &cuda->init);
	bind_call(cuda, "cuDeviceGetCount", &cuda->device_count);
	bind_call(cuda, "cuDeviceGet", &cuda->device);
	bind_call(cuda, "cuDeviceGetAttribute", &cuda->attribute);
	bind_call(cuda, "cuDriverGetVersion", &cuda->version);
	bind_call(cuda, "cuDeviceGetName", &cuda->device_name);
	bind_call(cuda, "cuDeviceGetPCIBusId", &cuda->device_address);
	bind_call(cuda, "cuDeviceTotalMem_v2", &cuda->device_memory);
	bind_call(cuda, "cuGetErrorName", &cuda->error_name);
	bind_call(cuda, "cuDevicePrimaryCtxRetain", &cuda->retain_context);
	bind_call(cuda, "cuDevicePrimaryCtxReset_v2", &cuda->reset_context);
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

static int compute_mode(const struct sdc_cuda *cuda, int device)
{
	int mode = 0;

	cuda->attribute(&mode, SDC_CUDA_COMPUTE_MODE, device);
	return mode;
}

void sdc_cuda_describe_driver(const struct sdc_cuda *cuda, struct sdc_gpu *gpu)
{
	char path[SDC_PATH_MAX];

	if (!sdc_linker_path(cuda->library, path))
		stpcpy(path, sdc_driver_file);
	snprintf(gpu->driver_path, sizeof(gpu->driver_path), "%.511s", path);
	if (cuda->version)
		cuda->version(&gpu->cuda_version);
}

int sdc_cuda_describe_device(const struct sdc_cuda *cuda, int device, struct sdc_gpu *gpu)
{
	int major = 0, minor = 0, error = cuda->attribute(&major, SDC_CUDA_MAJOR, device);
	size_t total = 0;

	if (!error)
		error = cuda->attribute(&minor, SDC_CUDA_MINOR, device);
	if (error)
		return error;
	gpu->capability = (unsigned)(major * 10 + minor);
	gpu->exclusive = compute_mode(cuda, device) == SDC_CUDA_MODE_EXCLUSIVE;
	gpu->prohibited = compute_mode(cuda, device) == SDC_CUDA_MODE_PROHIBITED;
	if (!cuda->device_name || cuda->device_name(gpu->name, sizeof(gpu->name), device) != 0)
		snprintf(gpu->name, sizeof(gpu->name), "unnamed GPU");
	if (cuda->device_uuid)
		cuda->device_uuid(gpu->uuid, device);
	if (cuda->device_address)
		cuda->device_address(gpu->pci, sizeof(gpu->pci), device);
	if (cuda->device_memory && cuda->device_memory(&total, device) == 0)
		gpu->total_memory = total;
	return 0;
}

/* The version is taken from the library's file name, such as libcuda.so.580.65.06. */
const char *sdc_driver_version(const struct sdc_gpu *gpu)
{
	const char *numbers = strstr(sdc_base_name(gpu->driver_path), ".so.");

	return numbers && strspn(numbers + 4, SDC_DIGITS) >= 3 ? numbers + 4 : NULL;
}
