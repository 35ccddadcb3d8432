/*
 * Works out from a build script's commands which CUDA targets it compiles for and which library it
 * writes. The commands come from the interpreter in shell/.
 */
#ifndef SDC_VERIFY_CONTRACT_BUILD_H
#define SDC_VERIFY_CONTRACT_BUILD_H

#include "verify/contract/shell/variables.h"
#include "verify/contract/target_sets.h"

struct sdc_build {
	const char *output; /* input: the file name that the script should write, or NULL */
	size_t work_limit; /* input: see sdc_variables_count_work(); 0 for the usual limit */

	bool compiles; /* nvcc is certain to run */
	struct sdc_targets targets; /* targets that are certain to be built */
	struct sdc_targets possible; /* targets that are mentioned but may not be built */
	bool unbounded; /* it may build targets that are in neither list */

	bool writes_output; /* a command writes @output */
	bool writes_unknown; /* a command writes a file whose name is not known */
	char other_output[256]; /* the last other library that it writes, or "" */

	/* The first few lines whose effect could not be determined, and why. */
	struct {
		unsigned line;
		const char *reason;
	} unresolved[4];
	size_t unresolved_count;
};

/*
 * Records that the effect of @line could not be determined. @reason must be a static string.
 * @unbounded means that the line could build any target at all.
 */
void sdc_build_add_unresolved(
	struct sdc_build *build, unsigned line, bool unbounded, const char *reason);

/*
 * Records the effect of one external command, whose words are @list (see variables.h). @certain is
 * false if the command may not run. Returns whether it compiles CUDA code.
 */
bool sdc_build_command(struct sdc_build *build, struct sdc_variables *variables, const char *list,
	unsigned line, bool certain);

#endif
