/*
 * Expands one word of a script: removes quotes and substitutes variables. Nothing is run and no
 * file is read, so command substitutions and wildcards give unknown text.
 */
#ifndef SDC_VERIFY_CONTRACT_SHELL_EXPAND_H
#define SDC_VERIFY_CONTRACT_SHELL_EXPAND_H

#include "verify/contract/shell/variables.h"

/* Expands @word as a command argument, with field splitting, and appends the fields to @list. */
void sdc_expand_fields(struct sdc_variables *variables, const char *word, struct sdc_text *list);

/* Expands @word to one string, as on the right of an assignment. */
const char *sdc_expand_string(struct sdc_variables *variables, const char *word);

/* Expands @word to a shell pattern, in which quoted wildcards are escaped. */
const char *sdc_expand_pattern(struct sdc_variables *variables, const char *word);

#endif
