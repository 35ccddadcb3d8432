/* Makes sure that the package's calls go to the same functions in the host as in the probe. */
#ifndef SDC_RUNTIME_LINUX_INTERPOSITION_H
#define SDC_RUNTIME_LINUX_INTERPOSITION_H

#include "runtime/load_order.h"

/*
 * Refuses a package if a symbol of the host's would be used in the place of one of its own.
 * A @plan that is not NULL is made to give the probe the global libraries that the host has.
 */
enum sidecar_status sdc_interposition_check(const struct sdc_contents *contents,
	const struct sdc_outside *outside, struct sdc_plan *plan, struct sdc_report *report);

#endif
