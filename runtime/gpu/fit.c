/* The driver takes the newest cubin that fits the device, and the newest PTX if there is none. */
#include "runtime/gpu/fit.h"

#include <stdlib.h>
#include <string.h>

#include "binary/targets.h"

static bool is_set(const char *overriding, const char *general)
{
	const char *value = getenv(overriding) ? getenv(overriding) : getenv(general);

	return value && strcmp(value, "0") != 0;
}

bool sdc_cubins_are_ignored(void)
{
	return is_set("CUDA_FORCE_PTX_JIT", "CUDA_FORCE_JIT");
}

struct sdc_device_code sdc_device_code_for(const struct sdc_registry *registry, unsigned capability)
{
	struct sdc_targets targets = { 0 };
	unsigned cubin = 0, ptx = 0;

	if (registry->cuda)
		sdc_targets_parse(registry->cuda->name, &targets);
	for (size_t i = 0; i < targets.count; i++) {
		struct sdc_target target = targets.items[i];
		unsigned *newest = target.ptx ? &ptx : &cubin;

		if (sdc_target_runs_on(target, capability))
			*newest = MAX(*newest, target.capability);
	}
	if (is_set("CUDA_DISABLE_PTX_JIT", "CUDA_DISABLE_JIT"))
		ptx = 0;
	if (cubin && sdc_cubins_are_ignored())
		return (struct sdc_device_code){ MIN(cubin, ptx), ptx > 0, true };
	return (struct sdc_device_code){ cubin ? cubin : ptx, !cubin && ptx > 0, false };
}
