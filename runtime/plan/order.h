/* The load order: each library after all that it needs. `sidecar pin` uses this too. */
#ifndef SDC_RUNTIME_PLAN_ORDER_H
#define SDC_RUNTIME_PLAN_ORDER_H

#include "common/util.h"

#define SDC_NO_LIBRARY SIZE_MAX

enum sdc_order_state { SDC_WAITING, SDC_VISITING, SDC_PLACED };

struct sdc_need {
	size_t library; /* SDC_NO_LIBRARY if it does not matter to the order */
	bool optional; /* it comes first only if it can */
};

/* Libraries are numbers. @states has one for each, and starts as zero. */
struct sdc_order {
	bool (*get_need)(void *context, size_t library, size_t index,
		struct sdc_need *need); /* false after the last */
	void (*place)(void *context, size_t library);
	void *context;
	enum sdc_order_state *states;
	size_t user, needed; /* after a failure: one step of the cycle */
};

/* Places @library, unless it has its place, after its needs. Returns false for a cycle. */
bool sdc_order_add(struct sdc_order *order, size_t library);

#endif
