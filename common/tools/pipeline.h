/* Work that is prepared in any order on all cores, then finished in order, in bounded memory. */
#ifndef SDC_COMMON_TOOLS_PIPELINE_H
#define SDC_COMMON_TOOLS_PIPELINE_H

#include <sidecar.h>

#define SDC_PIPELINE_STAGES 4

struct sdc_pipeline {
	size_t items;
	unsigned threads;
	size_t slots; /* item i may use buffer i % slots until its last stage returns */
	void *context;

	/* Runs for several items at once. @worker is below @threads. */
	enum sidecar_status (*prepare)(void *context, size_t item, unsigned worker);

	/*
	 * At least one; the rest are NULL. Each sees every item in order, one at a time, after the
	 * stage before it has. Different stages run at the same time.
	 */
	enum sidecar_status (*stages[SDC_PIPELINE_STAGES])(void *context, size_t item);
};

/* Returns the first failure, after which no further step begins. */
enum sidecar_status sdc_pipeline_run(const struct sdc_pipeline *pipeline);

#endif
