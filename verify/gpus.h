/* Asks the driver, in a probe, what this machine has. No package is involved. */
#ifndef SDC_VERIFY_GPUS_H
#define SDC_VERIFY_GPUS_H

#include "runtime/smoke_test.h"

struct sdc_census {
	struct sdc_gpu driver; /* its path and CUDA version, as far as they are known */
	struct sidecar_error failure; /* why there is no GPU, or why no more */
	struct sdc_gpu gpus[SDC_MAX_DEVICES];
	size_t count;
};

void sdc_census_take(const struct sdc_trial_settings *settings, struct sdc_census *census);

/* Such as "580.65.06", within @gpu; or NULL if it is not known. */
const char *sdc_driver_version(const struct sdc_gpu *gpu);

#endif
