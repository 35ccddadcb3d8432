/* Makes sure that the package's calls go to the same functions in the host as in the probe. */
#ifndef SDC_RUNTIME_PLAN_LINUX_INTERPOSITION_H
#define SDC_RUNTIME_PLAN_LINUX_INTERPOSITION_H

#include "runtime/plan/plan.h"

/*
 * Fails if the linker would bind one of the package's own symbols to the host's definition. If
 * @plan is not NULL, it is changed so that the probe gets the same global libraries as the host.
 */
enum sidecar_status sdc_interposition_check(const struct sdc_copies *copies,
	const struct sdc_search_places *places, struct sdc_load_plan *plan,
	struct sdc_report *report);

#endif
