/* Evaluates a script's conditions, where that is possible without running it. */
#ifndef SDC_VERIFY_CONTRACT_SHELL_CONDITION_H
#define SDC_VERIFY_CONTRACT_SHELL_CONDITION_H

#include "verify/contract/shell/variables.h"

/* Whether a command succeeds, or a condition holds. */
enum sdc_truth {
	SDC_FALSE,
	SDC_TRUE,
	SDC_UNDECIDED,

	/* For a step such as mkdir: if it failed, the whole build would, so && goes on. */
	SDC_ASSUMED_TRUE,
};

enum sdc_truth sdc_truth_not(enum sdc_truth truth);

/* Whether @text matches the shell pattern @pattern. */
enum sdc_truth sdc_condition_match(const char *pattern, const char *text);

/*
 * Evaluates `test` with the operands in @list. With @patterns, = and != match a pattern, as in [[
 * ]].
 */
enum sdc_truth sdc_condition_test(struct sdc_variables *variables, const char *list, bool patterns);

#endif
