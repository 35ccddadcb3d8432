/* What the parts of `sidecar inspect` share. */
#ifndef SDC_CLI_INSPECT_H
#define SDC_CLI_INSPECT_H

#include "binary/cuda/coverage.h"
#include "cli/command.h"
#include "verify/audit/binaries.h"

struct sdc_inspection {
	struct sdc_command *command;
	const char *path;
	struct sdc_survey survey;
	struct sdc_atlas atlas;
	const struct sdc_registry *registry; /* if set, the survey's code is what it declares */
	struct sdc_machine machine; /* each part is 0 unless it was asked about */
};

/* Each prints its part of the answer, and adds it to the JSON. */
void sdc_inspect_targets(struct sdc_inspection *inspection);
void sdc_inspect_traps(struct sdc_inspection *inspection);
void sdc_inspect_host(struct sdc_inspection *inspection);
void sdc_inspect_table(struct sdc_inspection *inspection);

/* The answer to --device and --driver. */
enum sidecar_status sdc_inspect_machine(struct sdc_inspection *inspection);

#endif
