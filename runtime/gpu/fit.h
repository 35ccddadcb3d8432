/* Predicts which of a package's device code the driver will choose for a GPU. */
#ifndef SDC_RUNTIME_GPU_FIT_H
#define SDC_RUNTIME_GPU_FIT_H

#include "registry/registry.h"

struct sdc_device_code {
	unsigned capability; /* what it was compiled for; 0 if none of it will run */
	bool compiled; /* the driver has to compile it from PTX */
	bool ignores_cubin; /* a cubin fits, but the environment forces PTX */
};

/* Whether the environment tells the driver to use only PTX. */
bool sdc_cubins_are_ignored(void);

/* Like the driver, this obeys CUDA_FORCE_PTX_JIT and related environment variables. */
struct sdc_device_code sdc_device_code_for(
	const struct sdc_registry *registry, unsigned capability);

#endif
