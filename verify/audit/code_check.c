#include "verify/audit/code_check.h"

#include <stdio.h>

#include "registry/fields.h"

struct sdc_device_text sdc_describe_device(unsigned capability)
{
	struct sdc_device_text description = { "devices still to come" };

	if (capability != SDC_FUTURE_DEVICE)
		snprintf(description.text, sizeof(description.text), "a device of capability %u.%u",
			capability / 10, capability % 10);
	return description;
}

bool sdc_is_never_launched(
	const struct sdc_code_check *check, const struct sdc_kernel *kernel, unsigned capability)
{
	const struct sidecar_record *row =
		sdc_patterns_find(&check->auditor->kernel_needs, kernel->name);

	return row && capability < sdc_row_capability(row);
}

bool sdc_has_target(const struct sdc_targets *targets, struct sdc_target wanted)
{
	for (size_t i = 0; i < targets->count; i++) {
		struct sdc_target target = targets->items[i];

		if (!target.ptx && target.suffix != 'a' && wanted.suffix != 'a')
			target.suffix = wanted.suffix;
		if (sdc_target_equal(target, wanted))
			return true;
	}
	return false;
}
