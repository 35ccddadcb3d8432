/* What a build script's commands tell of the library that they make. */
#ifndef SDC_VERIFY_CONTRACT_BUILD_H
#define SDC_VERIFY_CONTRACT_BUILD_H

#include "verify/contract/shell/variables.h"
#include "verify/contract/target_sets.h"

struct sdc_build {
	const char *output; /* given: the file name to look for, or NULL */

	bool compiles; /* nvcc is certain to run */
	struct sdc_targets targets; /* certain to reach a -gencode flag */
	struct sdc_targets possible; /* named, but not certain to */
	bool unbounded; /* it may build targets that are in neither list */

	bool writes_output, writes_unknown;
	char other_output[256]; /* the last other library that it writes, or "" */

	/* Where the script goes beyond what is read: the first few places. */
	struct {
		unsigned line;
		const char *what;
	} doubts[4];
	size_t doubt_count;
};

/* @what is static. With @unbounded, any target may be built there. */
void sdc_build_doubt(struct sdc_build *build, unsigned line, bool unbounded, const char *what);

/* Takes note of one external command, given as a list. Returns whether it is a compilation. */
bool sdc_build_command(struct sdc_build *build, struct sdc_variables *variables, const char *list,
	unsigned line, bool certain);

#endif
