/* SIDECAR_MAKE_CONTEXT: creates the host's CUDA contexts on a thread while the probes run. */
#ifndef SDC_RUNTIME_GPU_CONTEXT_H
#define SDC_RUNTIME_GPU_CONTEXT_H

#include "runtime/smoke/smoke.h"

/* Returns NULL if memory runs out. */
struct sdc_contexts *sdc_contexts_begin(const struct sdc_probe_settings *settings);

/*
 * The driver creates one context at a time, and the probe needs its own first. So the thread waits,
 * briefly, for this call before it creates the host's. NULL is allowed.
 */
void sdc_contexts_proceed(struct sdc_contexts *contexts);

/*
 * Waits until the driver has started in this process, and gives what it says of the device at
 * @index in the settings. The capability is 0 if the driver gave an error. Fails if the driver
 * hangs.
 */
enum sidecar_status sdc_contexts_describe(struct sdc_contexts *contexts, size_t index,
	struct sdc_gpu *gpu, struct sdc_report *report);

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
