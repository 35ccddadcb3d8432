/* Makes sure that the package's calls go to the same functions in the host as in the probe. */
#ifndef SDC_RUNTIME_PLAN_LINUX_INTERPOSITION_H
#define SDC_RUNTIME_PLAN_LINUX_INTERPOSITION_H

#include "runtime/check/package.h"
#include "runtime/plan/link_map.h"

/*
 * Fails, in @map, if the linker would bind one of the package's own symbols to the host's
 * definition. It also marks the libraries that the probe must load as the host has them.
 */
void sdc_interposition_check(struct sdc_link_map *map, const struct sdc_package *package);

#endif
