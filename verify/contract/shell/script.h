/* Reads a build script as text, for what `script OUTDIR` would build with an empty environment. */
#ifndef SDC_VERIFY_CONTRACT_SHELL_SCRIPT_H
#define SDC_VERIFY_CONTRACT_SHELL_SCRIPT_H

#include "common/report.h"
#include "verify/contract/build.h"

/* Fills @build, which starts with only its @output set. What cannot be read becomes a doubt. */
enum sidecar_status sdc_script_read(
	const char *path, struct sdc_build *build, struct sdc_report *report);

#endif
