/* Decides a script's tests where the text alone decides them. */
#ifndef SDC_VERIFY_CONTRACT_SHELL_CONDITION_H
#define SDC_VERIFY_CONTRACT_SHELL_CONDITION_H

#include "verify/contract/shell/variables.h"

enum sdc_truth {
	SDC_FALSE,
	SDC_TRUE,
	SDC_UNDECIDED,
	SDC_LIKELY, /* a step such as mkdir, which fails only where the whole build does */
};

enum sdc_truth sdc_truth_not(enum sdc_truth truth);

/* Whether @text matches the fnmatch() @pattern. */
enum sdc_truth sdc_condition_match(const char *pattern, const char *text);

/* The operands of `test`, as a list. With @patterns, = and != match as they do in [[ ]]. */
enum sdc_truth sdc_condition_test(struct sdc_variables *variables, const char *list, bool patterns);

#endif
