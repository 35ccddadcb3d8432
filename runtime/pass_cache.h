/*
 * Passed smoke tests, each remembered as an empty file that is named after all that it depended on.
 */
#ifndef SDC_RUNTIME_PASS_CACHE_H
#define SDC_RUNTIME_PASS_CACHE_H

#include "runtime/load_order.h"
#include "runtime/protocol.h"

/*
 * @plan is as the probe has loaded it. @hosting_probe is the program in which the probe was served,
 * or NULL. False if one of these files cannot be told from its next version.
 */
bool sdc_remember_key(const struct sdc_registry *registry, const struct sdc_plan *plan,
	const struct sdc_gpu *gpu, const char *hosting_probe, struct sdc_digest *key);

bool sdc_remember_has(const char *folder, const struct sdc_digest *key);

/* A folder that cannot be written only means that the test runs again next time. */
void sdc_remember_add(const char *folder, const struct sdc_digest *key);

#endif
