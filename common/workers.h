/* Worker threads. They block every signal, so the host's handlers never run on them. */
#ifndef SDC_COMMON_WORKERS_H
#define SDC_COMMON_WORKERS_H

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#define SDC_MAX_THREADS 256

/* @wanted, or for 0 the cores that the affinity mask and the cgroup's CPU limit allow. */
unsigned sdc_thread_count(unsigned wanted);

/* pthread_create() with all signals blocked. */
int sdc_thread_start(pthread_t *thread, void *(*run)(void *), void *context);

/* @worker is below the number of threads, and no two calls with the same one overlap. */
typedef void sdc_task_fn(void *context, size_t task, unsigned worker);

/*
 * Runs tasks 0 to @count - 1, begun in that order, on up to @threads threads, the caller's among
 * them. It cannot fail: threads that cannot be created are done without.
 */
void sdc_run_tasks(unsigned threads, size_t count, sdc_task_fn *run, void *context);

/* Microseconds on a clock that never jumps. */
int64_t sdc_now_us(void);

static inline int64_t sdc_now_ms(void)
{
	return sdc_now_us() / 1000;
}

#endif
