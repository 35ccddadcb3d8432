/* One pass over a script, which script.c leads through its blocks and statement.c through its
 * lines. */
#ifndef SDC_VERIFY_CONTRACT_SHELL_READING_H
#define SDC_VERIFY_CONTRACT_SHELL_READING_H

#include "verify/contract/build.h"
#include "verify/contract/shell/condition.h"
#include "verify/contract/shell/tokens.h"

enum sdc_jump {
	SDC_NO_JUMP = 0,
	SDC_BREAK = 1,
	SDC_CONTINUE = 2,
	SDC_RETURN = 4,
	SDC_EXIT = 8,
	SDC_GIVE_UP = 16, /* an exit with an error */
};

/* What `local` has hidden, to be put back when the function returns. */
struct sdc_locals {
	bool hidden[SDC_MAX_VARIABLES];
	struct sdc_snapshot outer;
	unsigned undecided; /* as it was at the call */
};

struct sdc_script_reading {
	struct sdc_build *build;
	struct sdc_variables variables;
	const struct sdc_token *at;
	unsigned line; /* of the last statement that was followed */

	unsigned skipping; /* how many of the blocks around this line do not run */
	unsigned undecided; /* and how many may or may not */
	enum sdc_jump jump; /* under way: lines are skipped until it lands */
	unsigned possible_jumps; /* those that may have left this line out */
	const struct sdc_token *fallback; /* the command after the last || */
	struct sdc_locals *locals; /* NULL outside a function */
};

static inline bool sdc_reading_is_live(const struct sdc_script_reading *reading)
{
	return !reading->skipping && !reading->jump && !reading->variables.exhausted;
}

static inline bool sdc_reading_is_certain(const struct sdc_script_reading *reading)
{
	return !reading->undecided && !reading->possible_jumps;
}

/* Steps over one simple command, makes its assignments, and gives its words as a list. */
const char *sdc_statement_read(struct sdc_script_reading *reading, enum sdc_truth *truth);

/* Follows the command @list, which is no function of the script's. */
enum sdc_truth sdc_statement_follow(struct sdc_script_reading *reading, const char *list);

#endif
