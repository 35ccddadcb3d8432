/* Resolves the quotes and variables in one word of a script. Nothing is run and no file is read. */
#ifndef SDC_VERIFY_CONTRACT_SHELL_EXPAND_H
#define SDC_VERIFY_CONTRACT_SHELL_EXPAND_H

#include "verify/contract/shell/variables.h"

/* Appends to @list the arguments that @word becomes. */
void sdc_expand_fields(struct sdc_variables *variables, const char *word, struct sdc_text *list);

/* The one string that @word becomes in an assignment. */
const char *sdc_expand_string(struct sdc_variables *variables, const char *word);

/* The same as a pattern for fnmatch(). */
const char *sdc_expand_pattern(struct sdc_variables *variables, const char *word);

#endif
