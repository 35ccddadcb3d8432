/* The list of steps. Each system fills it in its own folder. */
#include "runtime/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

struct sdc_load_step *sdc_load_plan_append(struct sdc_load_plan *plan, enum sdc_load_step_kind kind,
	const struct sdc_file *file, const char *name, const char *path)
{
	struct sdc_load_step *steps = sdc_grow(plan->steps, plan->count, sizeof(*steps)), *step;

	if (!steps)
		return NULL;
	plan->steps = steps;
	step = &steps[plan->count++];
	*step = (struct sdc_load_step){ kind, strdup(name), file,
		.path = path ? strdup(path) : NULL };
	return step->name && (step->path || !path) ? step : NULL;
}

void sdc_load_plan_free(struct sdc_load_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->steps[i].name);
		free(plan->steps[i].path);
		free(plan->steps[i].tested);
	}
	free(plan->steps);
	*plan = (struct sdc_load_plan){ 0 };
}
