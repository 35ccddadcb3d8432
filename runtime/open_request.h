/* A copy of the arguments of sidecar_open_first(), for an open that outlives the call. */
#ifndef SDC_RUNTIME_OPEN_REQUEST_H
#define SDC_RUNTIME_OPEN_REQUEST_H

#include "common/report.h"

/* Initialize it to { 0 }, and always free it. */
struct sdc_open_request {
	struct sidecar_variant *variants;
	size_t count;
	struct sidecar_options options; /* with room of its own for the verdicts */
	struct sidecar_error *callers_verdicts;

	void **blocks; /* all the memory that the above point to */
	size_t block_count;
	bool out_of_memory;
};

enum sidecar_status sdc_open_request_copy(struct sdc_open_request *request,
	const struct sidecar_variant *variants, size_t count, const struct sidecar_options *options,
	struct sdc_report *report);

void sdc_open_request_free(struct sdc_open_request *request);

#endif
