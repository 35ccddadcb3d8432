/* Whether this machine's system and CPU can run a package. */
#ifndef SDC_RUNTIME_GPU_PLATFORM_H
#define SDC_RUNTIME_GPU_PLATFORM_H

#include "registry/registry.h"

/* Whether the registry's platform and its SIDECAR_CPU row allow this machine. */
bool sdc_platform_fits(const struct sdc_registry *registry);

/* If they do not, fails with unsupported-platform, in a finding about @file. */
enum sidecar_status sdc_platform_check(
	const struct sdc_registry *registry, const char *file, struct sdc_report *report);

#endif
