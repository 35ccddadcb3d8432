/* The forms of `sidecar verify` that concern a release. */
#ifndef SDC_CLI_VERIFY_H
#define SDC_CLI_VERIFY_H

#include "cli/probe_options.h"

struct sdc_verification {
	const struct sdc_registry *registry; /* NULL until it has been read */
	const struct sdc_trial_settings *settings; /* NULL with --no-smoke */
	struct sdc_trial_result result;
	bool by_receipt; /* the receipts stand in for a smoke test that cannot run here */
};

/* Prints the line that sums up a success. */
void sdc_verification_conclude(
	struct sdc_command *command, const char *subject, const struct sdc_verification *check);

enum sidecar_status sdc_command_verify_release(
	struct sdc_command *command, struct sdc_verification *check);

/* --no-registry */
enum sidecar_status sdc_command_verify_signature(struct sdc_command *command);

#endif
