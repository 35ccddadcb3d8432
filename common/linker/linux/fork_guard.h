/*
 * Keeps libsidecar usable after fork(). A fork waits until no other thread holds libsidecar's lock
 * or is in the dynamic linker on its behalf. glibc does not wait for that, and the child would
 * inherit a half-changed list of libraries.
 */
#ifndef SDC_COMMON_LINKER_LINUX_FORK_GUARD_H
#define SDC_COMMON_LINKER_LINUX_FORK_GUARD_H

#include <pthread.h>

#include "common/linker/linker.h"

/* Marks a call to the linker. It must not move until it is left. Calls may nest and overlap. */
struct sdc_loader_call {
	struct sdc_loader_call *next;
	pthread_t thread;
};

void sdc_loader_enter(struct sdc_loader_call *call);
void sdc_loader_leave(struct sdc_loader_call *call);

#endif
