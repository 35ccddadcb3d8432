/* Running another program, never through a shell. */
#ifndef SDC_COMMON_TOOLS_RUN_PROGRAM_H
#define SDC_COMMON_TOOLS_RUN_PROGRAM_H

#include "common/text.h"

/*
 * Runs @argv, sought in PATH, with no input, and appends all that it prints to @output. Returns 0
 * and whether it succeeded, or an errno value if it could not be run.
 */
int sdc_run_program(const char *const *argv, struct sdc_text *output, bool *succeeded);

/* What a program printed. Start it as { 0 }, and free it in every case. */
struct sdc_printed {
	struct sdc_text output, errors; /* errors is on one line */
	bool succeeded;
	int signal; /* the signal that ended it, or 0 */
};

/* Runs @argv on @input, which may be NULL, and replaces @printed. Returns 0 or an errno value. */
int sdc_run_filter(
	const char *const *argv, const struct sdc_text *input, struct sdc_printed *printed);

/* The same, with @variables as in struct sdc_process_options. */
int sdc_run_filter_with(const char *const *argv, const char *const *variables,
	const struct sdc_text *input, struct sdc_printed *printed);

void sdc_printed_free(struct sdc_printed *printed);

#endif
