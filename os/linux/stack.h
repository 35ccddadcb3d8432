/* Lets a host call libsidecar from a thread or coroutine that has only a small stack. */
#ifndef SDC_OS_LINUX_STACK_H
#define SDC_OS_LINUX_STACK_H

#include <stdbool.h>

#include <sidecar.h>

/*
 * Calls @run in this thread, which cannot be cancelled meanwhile, and on a temporary stack if its
 * own is nearly used up. Returns false, without calling it, if there is no memory for that.
 */
bool sdc_call_with_stack(void (*run)(void *context), void *context);

/* The refusal for that. @error may be NULL. */
enum sidecar_status sdc_refuse_stack(struct sidecar_error *error);

#endif
