/*
 * Goes through a plan's steps, in the probe and in the host.
 *
 * An external library may use symbols of one that it does not link to, as PyTorch's
 * libtorch_nvshmem.so does. It then loads only together with a library that needs both. So its
 * failure is put off, and its step is repeated before the package's next library.
 */
#ifndef SDC_RUNTIME_LOAD_LINUX_LOAD_WALK_H
#define SDC_RUNTIME_LOAD_LINUX_LOAD_WALK_H

#include "runtime/load/linux/linker.h"
#include "runtime/plan/plan.h"

/* Set @plan, and leave the rest zero. */
struct sdc_load_walk {
	const struct sdc_load_plan *plan;
	size_t next, first_deferred, repeat_end;
	bool has_deferred;
};

/* Returns NULL after the last step. An external library's step may come twice. */
struct sdc_load_step *sdc_load_walk_next(struct sdc_load_walk *walk);

/* Call this when the current step fails. Returns true if it will come again. */
bool sdc_load_walk_defer(struct sdc_load_walk *walk, const struct sdc_load_error *error);

#endif
