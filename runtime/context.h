/* SIDECAR_MAKE_CONTEXT: creates the host's CUDA contexts on a thread while the probes run. */
#ifndef SDC_RUNTIME_CONTEXT_H
#define SDC_RUNTIME_CONTEXT_H

#include "runtime/smoke_test.h"

struct sdc_contexts;

/* Returns NULL if memory runs out. */
struct sdc_contexts *sdc_contexts_begin(const struct sdc_probe_settings *settings);

/*
 * Call this after the probes have run. It keeps a context on each device that passed, and releases
 * the others. A device on which no context can be created counts as failed. Fails if no device is
 * left.
 */
enum sidecar_status sdc_contexts_finish(
	struct sdc_contexts *contexts, struct sdc_probes *probes, struct sdc_report *report);

/* Releases the contexts. NULL is allowed. */
void sdc_contexts_end(struct sdc_contexts *contexts);

#endif
