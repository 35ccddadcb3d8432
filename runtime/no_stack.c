/* The error for a lack of stack. It is a constant, because formatting it would need stack. */
#include "runtime/backend.h"

#define CAUSE "out of memory for a larger stack"
#define FIX "free some or raise the limit"

enum sidecar_status sdc_refuse_stack(struct sidecar_error *error)
{
	static const struct sidecar_error refusal = { SIDECAR_OUT_OF_MEMORY,
		.message = CAUSE "; " FIX, .cause = { 0, sizeof(CAUSE) - 1 },
		.fix = { sizeof(CAUSE) + 1, sizeof(FIX) - 1 } };

	if (error)
		*error = refusal;
	return refusal.status;
}
