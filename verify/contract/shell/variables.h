/*
 * What a script's variables hold at one line, as far as its text tells.
 *
 * Every value is a list, with SDC_FIELD after each element; a plain variable has one element. What
 * only running the script would tell is one of two marks, so it spreads to whatever is made of it.
 */
#ifndef SDC_VERIFY_CONTRACT_SHELL_VARIABLES_H
#define SDC_VERIFY_CONTRACT_SHELL_VARIABLES_H

#include "common/text.h"

#define SDC_FIELD "\1"
#define SDC_ANYTHING "\2"
#define SDC_NO_FLAG "\3" /* unknown, but no flag that names a target: a path, for instance */
#define SDC_UNKNOWN SDC_ANYTHING SDC_NO_FLAG

#define SDC_MAX_VARIABLES 256
#define SDC_NAME_CHARACTERS SDC_LETTERS SDC_DIGITS "_"

/* Values never change, so a copy of this is a snapshot. NULL is unset. */
struct sdc_snapshot {
	const char *of[SDC_MAX_VARIABLES];
	bool tainted; /* code that we have not read may have set any variable */
};

/* Start it as { 0 }. The script's or function's arguments are the variable "@". */
struct sdc_variables {
	const char *names[SDC_MAX_VARIABLES];
	size_t count;
	struct sdc_snapshot now;

	char **kept; /* every string, until the end */
	size_t kept_count, effort;
	bool exhausted, out_of_memory;
};

/*
 * Counts work against a fixed allowance, so that no script can take long. False once it is spent.
 */
bool sdc_variables_spend(struct sdc_variables *variables, size_t effort);

/* Empties @text, and returns its string, which lasts as long as @variables. Never NULL. */
const char *sdc_variables_keep(struct sdc_variables *variables, struct sdc_text *text);

/* Where the variable named by @length bytes is in a snapshot. */
size_t sdc_variable_slot(struct sdc_variables *variables, const char *name, size_t length);

const char *sdc_variable_get(struct sdc_variables *variables, const char *name, size_t length);
void sdc_variable_set(
	struct sdc_variables *variables, const char *name, size_t length, const char *list);

/* Forgets all values but the arguments. */
void sdc_variables_taint(struct sdc_variables *variables);

/* After code that may or may not have run: keeps only what holds either way. */
void sdc_variables_merge(struct sdc_variables *variables, const struct sdc_snapshot *before);

/* The same after code that may have been left at any line, whatever it assigned in the end. */
void sdc_variables_merge_midway(struct sdc_variables *variables, const struct sdc_snapshot *before);

void sdc_variables_free(struct sdc_variables *variables);

bool sdc_is_known(const char *text);

/* Takes the first element off *list; NULL where there is none. */
const char *sdc_list_take(struct sdc_variables *variables, const char **list);

#endif
