/* Asks a Python interpreter how to use it as the probe of a SIDECAR_PYTHON package. */
#ifndef SDC_CLI_PYTHON_PROBE_H
#define SDC_CLI_PYTHON_PROBE_H

#include "common/report.h"
#include "common/tools/run_program.h"

struct sdc_probe_settings;

/* Initialize it to { 0 }, and free it in every case. */
struct sdc_python_probe {
	struct sdc_printed answer;
	const char **words; /* the command, NULL, and then the folders to search */
};

/*
 * Gives @settings the command and the library folders that gpu_sidecar would use in @interpreter,
 * which is NULL for the default. They point into @probe.
 */
enum sidecar_status sdc_python_probe_find(struct sdc_python_probe *probe, const char *interpreter,
	struct sdc_probe_settings *settings, struct sdc_report *report);

void sdc_python_probe_free(struct sdc_python_probe *probe);

#endif
