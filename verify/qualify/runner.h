/* Runs one shard on the package's verified bytes. */
#ifndef SDC_VERIFY_QUALIFY_RUNNER_H
#define SDC_VERIFY_QUALIFY_RUNNER_H

#include <signal.h>

#include "runtime/startup.h"
#include "verify/qualify/scope.h"

struct sdc_runner {
	const struct sdc_scope *scope;
	const struct sdc_trial_settings *settings;
	struct sdc_startup package;

	/* The process group of the command that is running, or 0; for a signal handler to kill. */
	volatile sig_atomic_t *group;
};

/*
 * Each of these takes the seed from @result, and fills in the outcome. A test that fails is a
 * result: they fail only where there is none, as when the GPU is busy.
 */
enum sidecar_status sdc_run_in_probe(const struct sdc_runner *runner, const struct sdc_shard *shard,
	FILE *log, struct sdc_result *result, struct sdc_report *report);
enum sidecar_status sdc_run_command(const struct sdc_runner *runner, const struct sdc_shard *shard,
	FILE *log, struct sdc_result *result, struct sdc_report *report);

#endif
