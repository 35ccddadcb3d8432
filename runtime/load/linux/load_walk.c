#include "runtime/load/linux/load_walk.h"

#include "runtime/load/linux/load_error.h"

static bool is_external(const struct sdc_load_plan *plan, size_t index)
{
	return index < plan->count && plan->steps[index].kind == SDC_LOAD_EXTERNAL;
}

struct sdc_load_step *sdc_load_walk_next(struct sdc_load_walk *walk)
{
	if (walk->has_deferred && !is_external(walk->plan, walk->next)) {
		walk->repeat_end = walk->next;
		walk->next = walk->first_deferred;
		walk->has_deferred = false;
	}
	return walk->next < walk->plan->count ? &walk->plan->steps[walk->next++] : NULL;
}

bool sdc_load_walk_defer(struct sdc_load_walk *walk, const struct sdc_load_error *error)
{
	const size_t current = walk->next - 1;

	if (!is_external(walk->plan, current) || current < walk->repeat_end)
		return false;
	/* A later failure may only follow from the first, which is the one to report. */
	if (!walk->has_deferred) {
		walk->first_deferred = current;
		walk->has_deferred = sdc_load_error_is_undefined_symbol(error);
	}
	return walk->has_deferred;
}
