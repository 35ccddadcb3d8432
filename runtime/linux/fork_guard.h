/*
 * Keeps libsidecar usable in the child of a fork. A fork waits until no other thread holds
 * libsidecar's lock, or is inside the dynamic loader on its behalf: glibc does not wait for that,
 * and the child would find the loader half way through a change.
 */
#ifndef SDC_RUNTIME_LINUX_FORK_GUARD_H
#define SDC_RUNTIME_LINUX_FORK_GUARD_H

#include <pthread.h>

#include "runtime/linker.h"

/* It stays in place from entering to leaving. Calls may nest, and do not exclude each other. */
struct sdc_loader_call {
	struct sdc_loader_call *next;
	pthread_t thread;
};

void sdc_loader_enter(struct sdc_loader_call *call);
void sdc_loader_leave(struct sdc_loader_call *call);

/* How often this process and its ancestors have forked. */
unsigned long sdc_fork_count(void);

#endif
