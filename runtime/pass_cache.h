/*
 * The cache behind the remember_in option. A passed smoke test is stored as an empty file, named
 * after a hash of everything that the result depends on.
 */
#ifndef SDC_RUNTIME_PASS_CACHE_H
#define SDC_RUNTIME_PASS_CACHE_H

#include "runtime/load_order.h"
#include "runtime/protocol.h"

/*
 * Computes that hash. @plan must have been loaded by the probe. @hosting_probe is the host program
 * that acted as the probe, or NULL. Returns false if one of the files cannot be examined; the cache
 * must then not be used.
 */
bool sdc_pass_cache_key(const struct sdc_registry *registry, const struct sdc_load_plan *plan,
	const struct sdc_gpu *gpu, const char *hosting_probe, struct sdc_digest *key);

bool sdc_pass_cache_has(const char *folder, const struct sdc_digest *key);

/* Errors are ignored: the test then runs again next time. */
void sdc_pass_cache_add(const char *folder, const struct sdc_digest *key);

#endif
