/* Which of a package's code the driver will run on a GPU. */
#ifndef SDC_RUNTIME_JIT_H
#define SDC_RUNTIME_JIT_H

#include "registry/registry.h"

struct sdc_device_code {
	unsigned capability; /* that it was compiled for; 0 if none will run */
	bool compiled; /* the driver has to compile it from PTX */
};

/* It goes by this process's environment, as the driver does. */
struct sdc_device_code sdc_device_code_for(
	const struct sdc_registry *registry, unsigned capability);

#endif
