/* Creates the host's CUDA contexts. Driver errors are explained by the probe. */
#include "runtime/context.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "registry/system.h"
#include "runtime/cuda.h"
#include "runtime/probe_client.h"

enum { ERROR_OUT_OF_MEMORY = 2, ERROR_NOT_INITIALIZED = 3, ERROR_DEVICE_UNAVAILABLE = 46 };

struct sdc_contexts {
	/* The host and the thread each hold one. A thread that hangs in the driver frees this. */
	atomic_int references;
	struct sdc_thread thread;
	bool running, abandoned;
	int owner; /* the ID of the process that made this */
	int64_t deadline;
	unsigned timeout_ms;

	struct sdc_cuda cuda;
	bool started;
	size_t count;
	struct gpu_context {
		int ordinal, device;
		bool retained;
	} gpus[SDC_MAX_DEVICES];
};

/* Returns 0 or the driver's error. */
static int retain(struct sdc_contexts *contexts, struct gpu_context *gpu, bool probe_is_gone)
{
	struct sdc_cuda *cuda = &contexts->cuda;
	void *context;
	int error;

	if (!contexts->started)
		contexts->started = sdc_cuda_is_complete(cuda) && cuda->retain_context &&
			cuda->release_context && cuda->init(0) == 0;
	error = contexts->started ? cuda->device(&gpu->device, gpu->ordinal)
				  : ERROR_NOT_INITIALIZED;
	/* In exclusive compute mode, the probe must get its context first. */
	if (!error && !probe_is_gone &&
		sdc_cuda_compute_mode(cuda, gpu->device) == SDC_CUDA_MODE_EXCLUSIVE)
		error = ERROR_DEVICE_UNAVAILABLE;
	if (!error)
		error = cuda->retain_context(&context, gpu->device);
	gpu->retained = !error;
	return error;
}

static void release(const struct sdc_contexts *contexts, struct gpu_context *gpu)
{
	if (gpu->retained)
		contexts->cuda.release_context(gpu->device);
	gpu->retained = false;
}

static void drop_reference(struct sdc_contexts *contexts)
{
	if (atomic_fetch_sub(&contexts->references, 1) > 1)
		return;
	for (size_t i = 0; i < contexts->count; i++)
		release(contexts, &contexts->gpus[i]);
	free(contexts);
}

static void *retain_all(void *context)
{
	struct sdc_contexts *contexts = context;

	for (size_t i = 0; i < contexts->count; i++)
		retain(contexts, &contexts->gpus[i], false);
	drop_reference(contexts);
	return NULL;
}

struct sdc_contexts *sdc_contexts_begin(const struct sdc_probe_settings *settings)
{
	struct sdc_contexts *contexts = calloc(1, sizeof(*contexts));
	char driver[SDC_PATH_MAX];

	if (!contexts)
		return NULL;
	/* Load it here: our caller may be a constructor, which holds the linker's lock. */
	sdc_cuda_open(&contexts->cuda,
		sdc_search(&settings->places, NULL, SDC_DRIVER_SONAME, driver) ? driver : "", NULL);
	contexts->owner = sdc_os_process_id();
	contexts->timeout_ms = settings->timeout_ms ? settings->timeout_ms : SDC_DEFAULT_TIMEOUT_MS;
	for (; contexts->count < settings->device_count; contexts->count++)
		contexts->gpus[contexts->count].ordinal = settings->devices[contexts->count];
	contexts->deadline = sdc_os_now_ms() + contexts->timeout_ms;
	contexts->references = 2;
	contexts->running = sdc_os_thread_start(&contexts->thread, retain_all, contexts) == 0;
	if (!contexts->running)
		contexts->references = 1;
	return contexts;
}

/* Returns whether the thread has ended. */
static bool join(struct sdc_contexts *contexts)
{
	if (contexts->running)
		contexts->abandoned = !sdc_os_thread_join_within(
			contexts->thread, contexts->deadline - sdc_os_now_ms());
	contexts->running = false;
	return !contexts->abandoned;
}

static void finish_device(
	struct sdc_contexts *contexts, struct gpu_context *gpu, struct sdc_probe *probe)
{
	struct sdc_report own = SDC_REPORT_INIT;
	int error;

	if (probe->verdict.status != SIDECAR_OK)
		release(contexts, gpu);
	if (probe->verdict.status != SIDECAR_OK || gpu->retained)
		return;
	/* The probe's context may have prevented ours, so try again without it. */
	sdc_probe_process_stop(&probe->process);
	if (!contexts->cuda.library)
		sdc_cuda_open(&contexts->cuda, probe->result.gpu.driver_path, NULL);
	error = retain(contexts, gpu, true);
	if (!error)
		return;
	sdc_report_add(&own, SDC_ERROR,
		error == ERROR_OUT_OF_MEMORY || error == ERROR_DEVICE_UNAVAILABLE
			? SIDECAR_DEVICE_BUSY
			: SIDECAR_DRIVER_FAILED,
		NULL,
		"the package passed on GPU %d, but this process cannot make a context there (CUDA "
		"error %d)" SDC_FIX
		"check nvidia-smi, and that it is no fork of a process that had started CUDA",
		gpu->ordinal, error);
	sdc_report_verdict(&own, &probe->verdict);
}

enum sidecar_status sdc_contexts_finish(
	struct sdc_contexts *contexts, struct sdc_probes *probes, struct sdc_report *report)
{
	const struct sidecar_error *worst = &probes->each[0].verdict;
	bool any_passed = false;

	if (!join(contexts))
		return sdc_fail(report, SIDECAR_DRIVER_FAILED, NULL,
			"the driver made no context in this process within %u ms" SDC_FIX
			"check nvidia-smi and dmesg",
			contexts->timeout_ms);
	for (size_t i = 0; i < probes->count; i++) {
		const struct sidecar_error *verdict = &probes->each[i].verdict;

		finish_device(contexts, &contexts->gpus[i], &probes->each[i]);
		any_passed = any_passed || verdict->status == SIDECAR_OK;
		if (sdc_worse(worst->status, verdict->status) != worst->status)
			worst = verdict;
	}
	if (any_passed)
		return SIDECAR_OK;
	sdc_report_pass(report, SDC_ERROR, worst);
	return worst->status;
}

void sdc_contexts_end(struct sdc_contexts *contexts)
{
	if (!contexts)
		return;
	/* After a fork, the copy of the host has no thread, and must not call the driver. */
	if (contexts->owner != sdc_os_process_id()) {
		free(contexts);
		return;
	}
	join(contexts);
	drop_reference(contexts);
}
