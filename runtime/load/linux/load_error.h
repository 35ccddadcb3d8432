/* Turns the dynamic linker's error message into a finding with the right status and fix. */
#ifndef SDC_RUNTIME_LOAD_LINUX_LOAD_ERROR_H
#define SDC_RUNTIME_LOAD_LINUX_LOAD_ERROR_H

#include "runtime/check/linux/folder.h"
#include "runtime/load/linux/linker.h"

enum sdc_load_place { SDC_IN_PLAIN_PROBE, SDC_IN_HOSTED_PROBE, SDC_IN_HOST };

struct sdc_load_failure {
	const struct sdc_registry *registry;
	const struct sdc_folder *folder;
	const struct sdc_load_step *step;
	enum sdc_load_place place;
	const struct sdc_load_error *error;
};

bool sdc_load_error_is_undefined_symbol(const struct sdc_load_error *error);

enum sidecar_status sdc_load_refuse(
	const struct sdc_load_failure *failure, struct sdc_report *report);

#endif
