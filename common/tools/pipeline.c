/* A pipeline in which any thread takes any step that is ready, so one thread is enough. */
#include "common/tools/pipeline.h"

#include <stdbool.h>

#include "common/util.h"
#include "common/workers.h"

#define MAX_SLOTS ((size_t)4 * SDC_MAX_THREADS)

struct run {
	const struct sdc_pipeline *pipeline;
	size_t slots, stages;
	struct sdc_mutex lock;
	struct sdc_condition changed;
	enum sidecar_status status;
	size_t begun; /* items whose preparation has begun */
	size_t passed[SDC_PIPELINE_STAGES]; /* items that each stage has finished */
	bool busy[SDC_PIPELINE_STAGES];
	bool prepared[MAX_SLOTS]; /* and not yet taken by the first stage */
};

static void end_step(struct run *run, enum sidecar_status status)
{
	sdc_os_mutex_lock(&run->lock);
	if (run->status == SIDECAR_OK)
		run->status = status;
	sdc_os_condition_wake_all(&run->changed);
}

static bool try_stage(struct run *run, size_t stage)
{
	size_t item = run->passed[stage];
	bool ready = stage == 0 ? run->prepared[item % run->slots] : item < run->passed[stage - 1];

	if (!ready || run->busy[stage])
		return false;
	if (stage == 0)
		run->prepared[item % run->slots] = false;
	run->busy[stage] = true;
	sdc_os_mutex_unlock(&run->lock);
	end_step(run, run->pipeline->stages[stage](run->pipeline->context, item));
	run->busy[stage] = false;
	run->passed[stage]++;
	return true;
}

static bool try_prepare(struct run *run, unsigned worker)
{
	size_t item = run->begun;

	if (item == run->pipeline->items || item - run->passed[run->stages - 1] == run->slots)
		return false;
	run->begun++;
	sdc_os_mutex_unlock(&run->lock);
	end_step(run, run->pipeline->prepare(run->pipeline->context, item, worker));
	run->prepared[item % run->slots] = true;
	return true;
}

static void work(void *context, size_t task, unsigned worker)
{
	struct run *run = context;

	(void)task;
	sdc_os_mutex_lock(&run->lock);
	while (run->status == SIDECAR_OK && run->passed[run->stages - 1] < run->pipeline->items) {
		bool worked = false;

		/* The ordered stages come first: they are the bottleneck, and they free slots. */
		for (size_t stage = 0; !worked && stage < run->stages; stage++)
			worked = try_stage(run, stage);
		if (!worked && !try_prepare(run, worker))
			sdc_os_condition_wait(&run->changed, &run->lock, -1);
	}
	sdc_os_mutex_unlock(&run->lock);
}

enum sidecar_status sdc_pipeline_run(const struct sdc_pipeline *pipeline)
{
	struct run run = {
		.pipeline = pipeline,
		.slots = MIN(pipeline->slots, MAX_SLOTS),
	};

	while (run.stages < SDC_PIPELINE_STAGES && pipeline->stages[run.stages])
		run.stages++;
	sdc_run_tasks(pipeline->threads, MIN(pipeline->threads, pipeline->items), work, &run);
	return run.status;
}
