/*
 * The shell variables of a script that is being analyzed without being run.
 *
 * Every value is a "list": a string with SDC_FIELD_END after each element. A plain variable has one
 * element; arrays, "$@" and the words of a command have any number.
 *
 * Text that only running the script would reveal, such as a command's output, is represented by a
 * marker byte. The marker is copied like any other character, so whatever is built from an unknown
 * value is unknown too.
 */
#ifndef SDC_VERIFY_CONTRACT_SHELL_VARIABLES_H
#define SDC_VERIFY_CONTRACT_SHELL_VARIABLES_H

#include "common/text.h"

#define SDC_FIELD_END "\1"
#define SDC_UNKNOWN_TEXT "\2" /* could be any text */
#define SDC_UNKNOWN_NON_FLAG "\3" /* unknown, but not a flag that names a target */
#define SDC_UNKNOWN_MARKERS SDC_UNKNOWN_TEXT SDC_UNKNOWN_NON_FLAG

#define SDC_MAX_VARIABLES 256
#define SDC_NAME_CHARACTERS SDC_LETTERS SDC_DIGITS "_"

/*
 * The value of every variable, indexed by slot; NULL means unset. The strings are never modified,
 * so copying this struct takes a snapshot.
 */
struct sdc_variable_values {
	const char *values[SDC_MAX_VARIABLES];
	bool tainted; /* code that was not analyzed, such as `eval`, may have set any variable */
};

/* Initialize it to { 0 }. The arguments of the script or function are the variable "@". */
struct sdc_variables {
	const char *names[SDC_MAX_VARIABLES]; /* indexed by slot */
	size_t count;
	struct sdc_variable_values current;

	char **strings; /* owns every string, until sdc_variables_free() */
	size_t string_count;

	size_t work; /* the sum of all sdc_variables_count_work() calls */
	size_t work_limit; /* 0 for the usual one */
	bool aborted; /* a limit was reached or memory ran out, so the analysis stops */
	bool out_of_memory;
};

/*
 * Counts @work, roughly in bytes, against a limit, which bounds the time and memory that any
 * script can take. Returns false once the limit is reached.
 */
bool sdc_variables_count_work(struct sdc_variables *variables, size_t work);

/*
 * Takes over the string in @text and empties @text. The result lives as long as @variables. On
 * failure it is "", never NULL.
 */
const char *sdc_variables_store(struct sdc_variables *variables, struct sdc_text *text);

/* Returns the slot of the variable whose name is @length bytes at @name, adding it if it is new. */
size_t sdc_variable_slot(struct sdc_variables *variables, const char *name, size_t length);

/* Returns the value as a list, or NULL if the variable is unset. */
const char *sdc_variable_get(struct sdc_variables *variables, const char *name, size_t length);
void sdc_variable_set(
	struct sdc_variables *variables, const char *name, size_t length, const char *list);

/* Makes every variable unknown, except the arguments. */
void sdc_variables_taint(struct sdc_variables *variables);

/*
 * Call this after code that may or may not have run, with a snapshot from @before it. Whatever
 * differs between the two cases becomes unknown.
 */
void sdc_variables_merge(struct sdc_variables *variables, const struct sdc_variable_values *before);

/*
 * The same for code that a `break`, `continue` or `return` may have left at any line. Even a
 * variable that ends up with its earlier value becomes unknown if it was assigned.
 */
void sdc_variables_merge_after_jump(
	struct sdc_variables *variables, const struct sdc_variable_values *before);

void sdc_variables_free(struct sdc_variables *variables);

/* Whether @text has no marker for unknown text. */
bool sdc_is_known(const char *text);

/* Returns the first element of *list and advances *list past it. Returns NULL at the end. */
const char *sdc_list_take(struct sdc_variables *variables, const char **list);

#endif
