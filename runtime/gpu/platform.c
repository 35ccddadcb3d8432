#include "runtime/gpu/platform.h"

#include "os/os.h"
#include "registry/system.h"

bool sdc_platform_fits(const struct sdc_registry *registry)
{
	return sdc_platform_is_here(registry->platform) &&
		!sdc_os_cpu_missing_feature(registry->cpu_level);
}

enum sidecar_status sdc_platform_check(
	const struct sdc_registry *registry, const char *file, struct sdc_report *report)
{
	const char *missing = sdc_os_cpu_missing_feature(registry->cpu_level);

	if (!sdc_platform_is_here(registry->platform))
		return sdc_fail(report, SIDECAR_UNSUPPORTED_PLATFORM, file,
			"is for %s, and this machine is %s" SDC_FIX
			"use the package for that platform",
			registry->platform, sdc_this_platform());
	if (missing)
		return sdc_fail(report, SIDECAR_UNSUPPORTED_PLATFORM, file,
			"needs an %s CPU, and this one lacks %s" SDC_FIX
			"use a package built for %s, or in a virtual machine, pass the host's CPU "
			"model through",
			sdc_cpu_level_name(registry->cpu_level), missing, sdc_os_cpu_description());
	return SIDECAR_OK;
}
