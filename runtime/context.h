/* SIDECAR_MAKE_CONTEXT: the host's own CUDA contexts, made on a thread while the probes run. */
#ifndef SDC_RUNTIME_CONTEXT_H
#define SDC_RUNTIME_CONTEXT_H

#include "runtime/smoke_test.h"

struct sdc_contexts;

/* NULL without memory. */
struct sdc_contexts *sdc_contexts_begin(const struct sdc_trial_settings *settings);

/*
 * After the trials have run: keeps a context on each device that passed, and on no other. A device
 * on which none can be made loses its pass, and if that leaves none this fails.
 */
enum sidecar_status sdc_contexts_finish(
	struct sdc_contexts *contexts, struct sdc_trials *trials, struct sdc_report *report);

/* Releases the contexts. NULL is allowed. */
void sdc_contexts_end(struct sdc_contexts *contexts);

#endif
