/* The state of `sidecar inspect`, and the functions that print each section of its output. */
#ifndef SDC_CLI_INSPECT_H
#define SDC_CLI_INSPECT_H

#include "binary/cuda/coverage.h"
#include "cli/command.h"
#include "verify/audit/binaries.h"

struct sdc_inspection {
	struct sdc_command *command;
	const char *path;
	struct sdc_binaries binaries;
	struct sdc_kernel_index kernel_index;
	const struct sdc_registry *registry; /* if set, @binaries has its declared targets */
	struct sdc_machine machine; /* from --device and --driver; 0 where not given */
};

/* Each prints its section, and adds it to the JSON. */
void sdc_inspect_targets(struct sdc_inspection *inspection);
void sdc_inspect_traps(struct sdc_inspection *inspection);
void sdc_inspect_host(struct sdc_inspection *inspection);
void sdc_inspect_table(struct sdc_inspection *inspection);

/* Says whether the code runs on the machine that --device and --driver describe. */
enum sidecar_status sdc_inspect_machine(struct sdc_inspection *inspection);

#endif
