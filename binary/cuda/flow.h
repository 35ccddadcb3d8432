/*
 * Finds out whether every path through a kernel ends in a trap. It works for any instruction set:
 * the caller numbers the instructions from 0 (their positions) and supplies a decoder.
 */
#ifndef SDC_BINARY_CUDA_FLOW_H
#define SDC_BINARY_CUDA_FLOW_H

#include <stdbool.h>

#include "common/util.h"

enum sdc_instruction_kind {
	SDC_FALL_THROUGH,
	SDC_JUMP,
	SDC_CALL,
	SDC_RETURN,
	SDC_EXIT, /* or anything that cannot be followed */
	SDC_TRAP,
	SDC_REJOIN, /* continues at the target of an earlier conditional jump, already followed */
};

struct sdc_instruction {
	enum sdc_instruction_kind kind;
	bool conditional;
	size_t target; /* a position, for a jump or a call */
};

/* Set the first three fields and zero the rest. Free it in every case. */
struct sdc_flow {
	size_t count; /* of instructions */
	struct sdc_instruction (*decode)(const void *context, size_t position);
	const void *context;

	uint16_t *marks;
	bool failed; /* for lack of memory */
};

/* Whether the code at position @entry can reach a trap, but neither an exit nor a return. */
bool sdc_flow_always_traps(struct sdc_flow *flow, size_t entry);

void sdc_flow_free(struct sdc_flow *flow);

#endif
