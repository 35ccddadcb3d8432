/* Follows a kernel's control flow, in any instruction set, to see whether it can end without a
 * trap. */
#ifndef SDC_BINARY_CUDA_FLOW_H
#define SDC_BINARY_CUDA_FLOW_H

#include <stdbool.h>

#include "common/util.h"

enum sdc_move_kind {
	SDC_GO_ON,
	SDC_JUMP,
	SDC_CALL,
	SDC_RETURN,
	SDC_EXIT, /* or anything that cannot be followed */
	SDC_TRAP,
	SDC_REJOIN, /* goes to a place that an earlier conditional jump has named */
};

struct sdc_move {
	enum sdc_move_kind kind;
	bool conditional;
	size_t target;
};

/* Fill in the first three, and free it in every case. */
struct sdc_flow {
	size_t count; /* of places, each an instruction */
	struct sdc_move (*decode)(const void *context, size_t place);
	const void *context;

	uint16_t *marks;
	bool failed; /* for lack of memory */
};

/* Whether the code at @entry reaches a trap, and no exit. */
bool sdc_flow_always_traps(struct sdc_flow *flow, size_t entry);

void sdc_flow_free(struct sdc_flow *flow);

#endif
