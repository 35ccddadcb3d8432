/* What the verbs that run the probe share. */
#ifndef SDC_CLI_PROBE_OPTIONS_H
#define SDC_CLI_PROBE_OPTIONS_H

#include "cli/command.h"
#include "runtime/smoke_test.h"

#define SDC_TRIAL_OPTIONS \
	(SDC_TAKES(SDC_OPT_DEVICE) | SDC_TAKES(SDC_OPT_TIMEOUT) | SDC_TAKES(SDC_OPT_PROBE))

/* Settings for the one @device that the command line names, which must outlive them. */
enum sidecar_status sdc_command_trial(
	struct sdc_command *command, struct sdc_trial_settings *settings, int32_t *device);

#endif
