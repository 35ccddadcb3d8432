/* The CUDA driver functions that sidecar calls, found at run time. Constants are from cuda.h. */
#ifndef SDC_RUNTIME_GPU_CUDA_H
#define SDC_RUNTIME_GPU_CUDA_H

#include "common/linker/linker.h"
#include "runtime/smoke/protocol.h"

extern const char sdc_driver_file[];

enum { SDC_CUDA_COMPUTE_MODE = 20, SDC_CUDA_MAJOR = 75, SDC_CUDA_MINOR = 76, SDC_CUDA_MPS = 133 };
enum { SDC_CUDA_MODE_PROHIBITED = 2, SDC_CUDA_MODE_EXCLUSIVE = 3 };

struct sdc_cuda {
	void *library; /* never unloaded */
	int (*init)(unsigned flags);
	int (*device_count)(int *count);
	int (*device)(int *device, int ordinal);
	int (*attribute)(int *value, int attribute, int device);

	/* These are optional, and may be NULL. */
	int (*version)(int *version);
	int (*device_name)(char *name, int size, int device);
	int (*device_uuid)(unsigned char uuid[16], int device);
	int (*device_address)(char *address, int size, int device);
	int (*device_memory)(size_t *total, int device);
	int (*error_name)(int error, const char **name);
	int (*retain_context)(void **context, int device);
	int (*release_context)(int device);
	int (*reset_context)(int device);
	int (*set_context)(void *context);
	int (*synchronize)(void);
	int (*memory)(size_t *free, size_t *total);
};

/*
 * Loads the driver at @path, or with "" the one that the linker finds, but does not call cuInit.
 * Returns sdc_cuda_is_complete(). @error, which may be NULL, is set if nothing could be loaded.
 */
bool sdc_cuda_open(struct sdc_cuda *cuda, const char *path, struct sdc_load_error *error);
bool sdc_cuda_is_complete(const struct sdc_cuda *cuda);

/* Fills in the driver's path and version, which need no cuInit. */
void sdc_cuda_describe_driver(const struct sdc_cuda *cuda, struct sdc_gpu *gpu);

/* Fills in the fields that concern one GPU. Returns 0, or the error of cuDeviceGetAttribute. */
int sdc_cuda_describe_device(const struct sdc_cuda *cuda, int device, struct sdc_gpu *gpu);

/* The driver's version, such as "580.65.06", or NULL if it is unknown. Points into @gpu. */
const char *sdc_driver_version(const struct sdc_gpu *gpu);

#endif
