/* `verify --release`: checks the files that are about to be uploaded against the registry. */
#ifndef SDC_VERIFY_RELEASE_H
#define SDC_VERIFY_RELEASE_H

#include "release/release.h"
#include "runtime/smoke/smoke.h"

/*
 * If @settings is NULL, the smoke test is skipped and no code from the package runs. @result is set
 * even on failure.
 */
enum sidecar_status sdc_verify_release(const struct sdc_registry *registry,
	const struct sdc_release *release, unsigned threads, const struct sdc_search_places *places,
	const struct sdc_probe_settings *settings, struct sdc_probe_result *result,
	struct sdc_report *report);

#endif
