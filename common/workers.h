/* Runs numbered tasks on several threads. */
#ifndef SDC_COMMON_WORKERS_H
#define SDC_COMMON_WORKERS_H

#include "common/util.h"

#define SDC_MAX_THREADS 256

/* @wanted, or for 0 the cores that the affinity mask and the cgroup's CPU limit allow. */
unsigned sdc_thread_count(unsigned wanted);

/* @worker is below the number of threads, and no two calls with the same one overlap. */
typedef void sdc_task_fn(void *context, size_t task, unsigned worker);

/*
 * Runs tasks 0 to @count - 1, started in that order, on up to @threads threads including the
 * caller's. It cannot fail: if a thread cannot be created, the others do its share.
 */
void sdc_run_tasks(unsigned threads, size_t count, sdc_task_fn *run, void *context);

/*
 * The same, but all threads except the caller's stop once the cores are crowded. Processes that
 * start together would otherwise slow each other's other work, such as starting the driver.
 */
void sdc_run_tasks_giving_way(unsigned threads, size_t count, sdc_task_fn *run, void *context);

#endif
