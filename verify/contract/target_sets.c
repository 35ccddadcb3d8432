#include "verify/contract/target_sets.h"

bool sdc_targets_contain(const struct sdc_targets *targets, struct sdc_target target)
{
	for (size_t i = 0; i < targets->count; i++) {
		if (sdc_target_equal(targets->items[i], target))
			return true;
	}
	return false;
}

bool sdc_targets_have_capability(const struct sdc_targets *targets, unsigned capability)
{
	for (size_t i = 0; i < targets->count; i++) {
		if (targets->items[i].capability == capability)
			return true;
	}
	return false;
}

struct sdc_target_list sdc_targets_describe(const struct sdc_targets *targets)
{
	return targets->count ? sdc_targets_list(targets) : (struct sdc_target_list){ "no target" };
}
