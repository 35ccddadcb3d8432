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
};

static void *work(void *context)
{
	struct pool *pool = context;
	unsigned worker = atomic_fetch_add(&pool->next_worker, 1);
	size_t task;

	while ((task = atomic_fetch_add(&pool->next_task, 1)) < pool->count)
		pool->run(pool->context, task, worker);
	return NULL;
}

void sdc_run_tasks(unsigned threads, size_t count, sdc_task_fn *run, void *context)
{
	struct pool pool = { .run = run, .context = context, .count = count };
	size_t wanted = MIN(count, MIN(threads, SDC_MAX_THREADS));
	struct sdc_thread helpers[SDC_MAX_THREADS];
	size_t started = 0;

	while (started + 1 < wanted && sdc_os_thread_start(&helpers[started], work, &pool) == 0)
		started++;
	work(&pool);
	while (started > 0)
		sdc_os_thread_join(helpers[--started]);
}
