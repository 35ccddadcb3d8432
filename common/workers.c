/* Worker threads. */
#include "common/workers.h"

#include <stdatomic.h>

unsigned sdc_thread_count(unsigned wanted)
{
	unsigned count = wanted > 0 ? wanted : sdc_os_core_count();

	return MIN(count, SDC_MAX_THREADS);
}

struct pool {
	sdc_task_fn *run;
	void *context;
	size_t count;
	atomic_size_t next_task;
	atomic_uint next_worker;
	bool gives_way;
	int64_t start_us;
};

static void work(struct pool *pool, unsigned worker)
{
	size_t task;

	while ((task = atomic_fetch_add(&pool->next_task, 1)) < pool->count) {
		pool->run(pool->context, task, worker);
		if (pool->gives_way && worker > 0 && sdc_os_thread_is_crowded(pool->start_us))
			break;
	}
}

static void *help(void *context)
{
	struct pool *pool = context;

	work(pool, atomic_fetch_add(&pool->next_worker, 1) + 1);
	return NULL;
}

static void run_pool(unsigned threads, struct pool *pool)
{
	size_t wanted = MIN(pool->count, MIN(threads, SDC_MAX_THREADS));
	struct sdc_thread helpers[SDC_MAX_THREADS];
	size_t started = 0;

	while (started + 1 < wanted && sdc_os_thread_start(&helpers[started], help, pool) == 0)
		started++;
	work(pool, 0);
	while (started > 0)
		sdc_os_thread_join(helpers[--started]);
}

void sdc_run_tasks(unsigned threads, size_t count, sdc_task_fn *run, void *context)
{
	run_pool(threads, &(struct pool){ .run = run, .context = context, .count = count });
}

void sdc_run_tasks_giving_way(unsigned threads, size_t count, sdc_task_fn *run, void *context)
{
	run_pool(threads,
		&(struct pool){
			run, context, count, .gives_way = true, .start_us = sdc_os_now_us() });
}
