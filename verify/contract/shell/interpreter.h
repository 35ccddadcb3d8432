/*
 * The state of the shell interpreter. script.c handles control flow, and calls simple_command.c for
 * each simple command. script.h describes the analysis as a whole.
 */
#ifndef SDC_VERIFY_CONTRACT_SHELL_INTERPRETER_H
#define SDC_VERIFY_CONTRACT_SHELL_INTERPRETER_H

#include "verify/contract/build.h"
#include "verify/contract/shell/condition.h"
#include "verify/contract/shell/tokens.h"

/* The commands that transfer control. These are bits, so that they can form a set. */
enum sdc_jump {
	SDC_NO_JUMP = 0,
	SDC_BREAK = 1,
	SDC_CONTINUE = 2,
	SDC_RETURN = 4,
	SDC_EXIT = 8,
	SDC_EXIT_FAILURE = 16, /* `exit` with a status other than 0 */
};

/* The caller's variables that `local` has shadowed, to be restored when the function returns. */
struct sdc_locals {
	bool shadowed[SDC_MAX_VARIABLES];
	struct sdc_variable_values outer;
	unsigned undecided_depth; /* the interpreter's undecided_depth at the call */
};

struct sdc_interpreter {
	struct sdc_build *build;
	struct sdc_variables variables;
	const struct sdc_token *at; /* the next token */
	unsigned line; /* of the last simple command that was interpreted */

	unsigned skipped_depth; /* how many of the enclosing blocks do not run */
	unsigned undecided_depth; /* how many of them may or may not run */
	enum sdc_jump jump; /* commands are skipped until this jump reaches its target */
	unsigned possible_jumps; /* jumps that may have been taken, skipping this command */
	const struct sdc_token *after_or; /* the command after the last || */
	struct sdc_locals *locals; /* NULL outside a function */
};

/* Whether the current command may run. If not, it is parsed but has no effect. */
static inline bool sdc_interpreter_may_run(const struct sdc_interpreter *shell)
{
	return !shell->skipped_depth && !shell->jump && !shell->variables.aborted;
}

/* Whether a command that may run is certain to. */
static inline bool sdc_interpreter_is_certain(const struct sdc_interpreter *shell)
{
	return !shell->undecided_depth && !shell->possible_jumps;
}

/*
 * Parses one simple command and returns its expanded words as a list. Assignments, declarations,
 * [[ ]] and (( )) take effect here: for those the list is empty, and *truth is the result.
 */
const char *sdc_simple_command_read(struct sdc_interpreter *shell, enum sdc_truth *truth);

/* Interprets a builtin or an external command, but not a function. @list is its words. */
enum sdc_truth sdc_simple_command_interpret(struct sdc_interpreter *shell, const char *list);

#endif
