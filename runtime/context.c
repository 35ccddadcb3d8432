/* The host's own CUDA contexts. The probe has the words for the driver's errors; this only asks. */
#include "runtime/context.h"

#include <stdatomic.h>
#include <stdlib.h>

#include "registry/system.h"
#include "runtime/cuda.h"
#include "runtime/probe_client.h"

enum { ERROR_OUT_OF_MEMORY = 2, ERROR_NOT_INITIALIZED = 3, ERROR_DEVICE_UNAVAILABLE = 46 };

struct sdc_contexts {
	/* Held by the host and by the thread: one that hangs in the driver is left to free this. */
	atomic_int holders;
	struct sdc_thread thread;
	bool running, abandoned;
	int owner; /* the ID of the process that made this */
	int64_t deadline;
	unsigned timeout_ms;

	struct sdc_cuda cuda;
	bool started;
	size_t count;
	struct place {
		int ordinal, device;
		bool held;
	} places[SDC_MAX_DEVICES];
};

/* Returns 0 or the driver's error. */
static int retain(struct sdc_contexts *contexts, struct place *place, bool probe_is_gone)
{
	struct sdc_cuda *cuda = &contexts->cuda;
	void *context;
	int error;

	if (!contexts->started)
		contexts->started = sdc_cuda_is_complete(cuda) && cuda->retain_context &&
			cuda->release_context && cuda->init(0) == 0;
	error = contexts->started ? cuda->device(&place->device, place->ordinal)
				  : ERROR_NOT_INITIALIZED;
	/* Where only one process may have a context, the probe's turn comes first. */
	if (!error && !probe_is_gone &&
		sdc_cuda_compute_mode(cuda, place->device) == SDC_CUDA_MODE_EXCLUSIVE)
		error = ERROR_DEVICE_UNAVAILABLE;
	if (!error)
		error = cuda->retain_context(&context, place->device);
	place->held = !error;
	return error;
}

static void release(const struct sdc_contexts *contexts, struct place *place)
{
	if (place->held)
		contexts->cuda.release_context(place->device);
	place->held = false;
}

static void let_go(struct sdc_contexts *contexts)
{
	if (atomic_fetch_sub(&contexts->holders, 1) > 1)
		return;
	for (size_t i = 0; i < contexts->count; i++)
		release(contexts, &contexts->places[i]);
	free(contexts);
}

static void *make_all(void *context)
{
	struct sdc_contexts *contexts = context;

	for (size_t i = 0; i < contexts->count; i++)
		retain(contexts, &contexts->places[i], false);
	let_go(contexts);
	return NULL;
}

struct sdc_contexts *sdc_contexts_begin(const struct sdc_trial_settings *settings)
{
	struct sdc_contexts *contexts = calloc(1, sizeof(*contexts));
	char driver[SDC_PATH_MAX];

	if (!contexts)
		return NULL;
	/* Not on the thread: this one may be in a constructor, and so hold the loader's lock. */
	sdc_cuda_open(&contexts->cuda,
		sdc_search(&settings->outside, NULL, SDC_DRIVER_SONAME, driver) ? driver : "",
		NULL);
	contexts->owner = sdc_os_process_id();
	contexts->timeout_ms = settings->timeout_ms ? settings->timeout_ms : SDC_DEFAULT_TIMEOUT_MS;
	for (; contexts->count < settings->device_count; contexts->count++)
		contexts->places[contexts->count].ordinal = settings->devices[contexts->count];
	contexts->deadline = sdc_os_now_ms() + contexts->timeout_ms;
	contexts->holders = 2;
	contexts->running = sdc_os_thread_start(&contexts->thread, make_all, contexts) == 0;
	if (!contexts->running)
		contexts->holders = 1;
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

static void settle(struct sdc_contexts *contexts, struct place *place, struct sdc_trial *trial)
{
	struct sdc_report own = SDC_REPORT_INIT;
	int error;

	if (trial->verdict.status != SIDECAR_OK)
		release(contexts, place);
	if (trial->verdict.status != SIDECAR_OK || place->held)
		return;
	/* The probe's own context may have been what stood in the way. */
	sdc_child_stop(&trial->child);
	if (!contexts->cuda.library)
		sdc_cuda_open(&contexts->cuda, trial->result.gpu.driver_path, NULL);
	error = retain(contexts, place, true);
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
		place->ordinal, error);
	sdc_report_verdict(&own, &trial->verdict);
}

enum sidecar_status sdc_contexts_finish(
	struct sdc_contexts *contexts, struct sdc_trials *trials, struct sdc_report *report)
{
	const struct sidecar_error *worst = &trials->each[0].verdict;
	bool any_passed = false;

	if (!join(contexts))
		return sdc_fail(report, SIDECAR_DRIVER_FAILED, NULL,
			"the driver made no context in this process within %u ms" SDC_FIX
			"check nvidia-smi and dmesg",
			contexts->timeout_ms);
	for (size_t i = 0; i < trials->count; i++) {
		const struct sidecar_error *verdict = &trials->each[i].verdict;

		settle(contexts, &contexts->places[i], &trials->each[i]);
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
	/* A fork of the host has neither the thread nor a driver that it may call. */
	if (contexts->owner != sdc_os_process_id()) {
		free(contexts);
		return;
	}
	join(contexts);
	let_go(contexts);
}
