/*
 * Works out what `script OUTDIR` would build in an empty environment, without running it.
 *
 * This is a small abstract interpreter for sh and bash. It tracks variables and control flow as far
 * as the text determines them, treats the rest as unknown, and passes each external command to
 * sdc_build_command().
 */
#ifndef SDC_VERIFY_CONTRACT_SHELL_SCRIPT_H
#define SDC_VERIFY_CONTRACT_SHELL_SCRIPT_H

#include "common/report.h"
#include "verify/contract/build.h"

/*
 * Fills @build, in which only the inputs may be set beforehand. Syntax that is not supported is not
 * an error: it is recorded in @build->unresolved.
 */
enum sidecar_status sdc_script_read(
	const char *path, struct sdc_build *build, struct sdc_report *report);

#endif
