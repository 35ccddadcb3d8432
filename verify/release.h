/* `verify --release`: holds all that is about to be uploaded to the registry. */
#ifndef SDC_VERIFY_RELEASE_H
#define SDC_VERIFY_RELEASE_H

#include "release/release.h"
#include "runtime/smoke_test.h"

/* With NULL @settings no package code runs. @result is filled in every case. */
enum sidecar_status sdc_verify_release(const struct sdc_registry *registry,
	const struct sdc_release *release, unsigned threads,
	const struct sdc_trial_settings *settings, struct sdc_trial_result *result,
	struct sdc_report *report);

#endif
