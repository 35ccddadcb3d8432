#include "runtime/smoke_test.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/targets.h"
#include "common/file.h"
#include "registry/fields.h"
#include "registry/system.h"
#include "runtime/jit.h"
#include "runtime/pass_cache.h"

struct probe_session {
	struct sdc_trials *trials;
	struct sdc_trial *trial;
	struct sdc_talk talk;
	struct sdc_report *notes;
};

static const struct sdc_message make_context = { .type = SDC_ASK_CONTEXT };

enum sidecar_status sdc_gate(const struct sdc_trial_settings *settings, const char *name,
	int device, enum sidecar_status status)
{
	if (settings && settings->watcher.gate)
		settings->watcher.gate(settings->watcher.context, name, device, status);
	return status;
}

static enum sidecar_status check_done(
	const struct probe_session *session, const char *name, enum sidecar_status status)
{
	return sdc_gate(&session->trials->settings, name, session->trial->device, status);
}

/* The file to name in a finding that concerns the package as a whole. */
static const char *main_file(const struct sdc_registry *registry)
{
	const struct sidecar_record *first = sdc_registry_next(registry, NULL, SIDECAR_ROW_LIBRARY);

	return first ? first->name : registry->release;
}

/* Creating a context takes 0.15 s, so it is requested early unless a cached pass may skip it. */
static bool makes_context_early(const struct sdc_trials *trials)
{
	return trials->registry->cuda && trials->registry->smoke && !trials->settings.remember_in;
}

static enum sidecar_status ask_by_name(
	struct sdc_talk *talk, const char *doing, const char *name, struct sdc_message request)
{
	snprintf(request.name, sizeof(request.name), "%s", name);
	return sdc_talk_ask(talk, doing, name, &request, -1);
}

/* The smoke test may not show these faults: it need not call CUDA, and may be cached. */
static enum sidecar_status check_driver(
	const struct probe_session *session, const struct sdc_gpu *gpu)
{
	const struct sdc_talk *talk = &session->talk;
	unsigned needed = session->trials->setup.plan.cuda;

	if (gpu->cuda_version > 0 && (unsigned)gpu->cuda_version < needed)
		return sdc_fail(talk->report, SIDECAR_DRIVER_TOO_OLD, talk->file,
			"is for CUDA %u, and the driver %s runs CUDA up to %d.%d" SDC_FIX
			"update the driver, or use a package for an older CUDA",
			needed / 1000, gpu->driver_path, SDC_CUDA_PARTS(gpu->cuda_version));
	if (gpu->prohibited)
		return sdc_fail(talk->report, SIDECAR_DEVICE_BUSY, talk->file,
			"GPU %d is in the prohibited compute mode" SDC_FIX
			"change that with nvidia-smi, or choose another",
			session->trial->device);
	return SIDECAR_OK;
}

static enum sidecar_status check_device(struct probe_session *session)
{
	const char *declared = session->trials->registry->cuda->name;
	struct sdc_gpu *gpu = &session->trial->result.gpu;
	struct sdc_talk *talk = &session->talk;
	struct sdc_targets targets;
	enum sidecar_status status;

	talk->phase = SDC_IN_DRIVER;
	status = sdc_talk_ask(talk, "starting", "the CUDA driver (cuInit)", NULL, -1);
	if (status == SIDECAR_OK)
		status = check_driver(session, &talk->answer.gpu);
	if (check_done(session, "driver", status) != SIDECAR_OK)
		return status;
	*gpu = talk->answer.gpu;
	sdc_targets_parse(declared, &targets);
	if (!sdc_targets_run_on(&targets, gpu->capability))
		status = sdc_fail(talk->report, SIDECAR_UNSUPPORTED_DEVICE, talk->file,
			"has code for %s, and none of that runs on GPU %d (%s, compute capability "
			"%u.%u)" SDC_FIX "use a package built for sm_%u",
			declared, session->trial->device, gpu->name, gpu->capability / 10,
			gpu->capability % 10, gpu->capability);
	return check_done(session, "targets", status);
}

static enum sidecar_status wait_for_context(
	struct probe_session *session, const struct sdc_message *request)
{
	struct sdc_talk *talk = &session->talk;
	enum sidecar_status status;

	talk->phase = SDC_IN_DRIVER;
	status = sdc_talk_ask(talk, "making", "a CUDA context", request, -1);
	if (status == SIDECAR_OK) {
		talk->free_memory = talk->answer.free_memory;
		talk->total_memory = talk->answer.total_memory;
	}
	return check_done(session, "context", status);
}

static enum sidecar_status check_abi(struct sdc_talk *talk, const struct sidecar_record *abi)
{
	enum sidecar_status status = ask_by_name(
		talk, "calling", abi->name, (struct sdc_message){ .type = SDC_ASK_ABI });

	if (status != SIDECAR_OK || talk->answer.number == sdc_row_abi_number(abi))
		return status;
	return sdc_fail(talk->report, SIDECAR_ABI_MISMATCH, talk->file,
		"%s returns %" PRIu64 ", but the registry requires %" PRIu64 SDC_FIX
		"build the backend and the host from the same header",
		abi->name, talk->answer.number, sdc_row_abi_number(abi));
}

/* Names every symbol that is missing, not only the first. */
static enum sidecar_status check_symbols(struct sdc_talk *talk, const struct sdc_registry *registry)
{
	enum sidecar_status status = SIDECAR_OK;

	for (const struct sidecar_record *row = registry->records; row->kind != SIDECAR_ROW_END;
		row++) {
		for (size_t i = 0; !talk->broken && sdc_row_symbol(row, i); i++)
			status = sdc_worse(status,
				ask_by_name(talk, "finding", sdc_row_symbol(row, i),
					(struct sdc_message){ .type = SDC_ASK_SYMBOL }));
	}
	return status;
}

static enum sidecar_status run_smoke_test(struct probe_session *session)
{
	const struct sdc_examiner *examiner = &session->trials->settings.examiner;
	const struct sidecar_record *smoke = session->trials->registry->smoke;
	struct sdc_message request = { SDC_ASK_TEST, .device = session->trial->device,
		.real = sdc_row_tolerance(smoke) };
	struct sdc_talk *talk = &session->talk;
	enum sidecar_status status;
	int error;

	talk->phase = SDC_IN_PACKAGE;
	talk->compiling = sdc_device_code_for(
		session->trials->registry, session->trial->result.gpu.capability)
				  .compiled;
	if (talk->compiling)
		sdc_note(session->notes, talk->file,
			"the driver is compiling its PTX for GPU %d, which can take minutes the "
			"first time" SDC_FIX "--timeout allows more than %u s",
			session->trial->device, talk->timeout_ms / 1000);
	if (examiner->run)
		return examiner->run(examiner->context, talk, session->trial->device);
	error = sdc_os_random(&request.number, sizeof(request.number));
	if (error)
		return sdc_fail_errno(
			talk->report, error, talk->file, "draw a seed for its smoke test");
	snprintf(talk->note, sizeof(talk->note), " (seed %" PRIu64 ")", request.number);
	status = ask_by_name(talk, "running", smoke->name, request);
	request.type = SDC_ASK_REFERENCE;
	if (status == SIDECAR_OK)
		status = ask_by_name(talk, "running", sdc_row_reference(smoke), request);
	session->trial->result.worst_error = talk->answer.real;
	talk->note[0] = '\0';
	return status;
}

static enum sidecar_status test_unless_cached(struct probe_session *session)
{
	const struct sdc_trials *trials = session->trials;
	const char *folder = trials->settings.remember_in;
	enum sidecar_status status = SIDECAR_OK;
	const struct sdc_message list_copies = { .type = SDC_ASK_SHADOWS };
	struct sdc_digest key;

	if (folder &&
		!sdc_remember_key(trials->registry, &trials->setup.plan,
			&session->trial->result.gpu,
			session->talk.hosted ? trials->settings.probe.path : NULL, &key))
		folder = NULL;
	if (folder && sdc_remember_has(folder, &key))
		return SIDECAR_OK;
	if (trials->registry->cuda && !makes_context_early(trials))
		status = wait_for_context(session, &make_context);
	if (status == SIDECAR_OK)
		status = check_done(session, "smoke test", run_smoke_test(session));
	if (status == SIDECAR_OK)
		status = check_done(session, "shadows",
			sdc_talk_ask(&session->talk, "listing", "its libraries", &list_copies, -1));
	session->trial->result.smoke_passed = status == SIDECAR_OK;
	if (status == SIDECAR_OK && folder)
		sdc_remember_add(folder, &key);
	return status;
}

static enum sidecar_status run_probe_checks(struct probe_session *session)
{
	const struct sdc_registry *registry = session->trials->registry;
	struct sdc_talk *talk = &session->talk;
	enum sidecar_status status = check_done(session, "probe",
		sdc_talk_begin(
			talk, session->trial->start_error, session->trials->settings.probe.path));

	if (status == SIDECAR_OK && registry->cuda)
		status = check_device(session);
	if (status == SIDECAR_OK && makes_context_early(session->trials))
		status = wait_for_context(session, NULL);
	if (status != SIDECAR_OK || !registry->smoke)
		return status;
	status = check_done(session, "load",
		sdc_probe_load(talk, &session->trials->setup, &session->trials->settings.outside));
	/* A backend with another ABI often lacks symbols too, so the number is checked first. */
	if (status == SIDECAR_OK && registry->abi)
		status = check_done(session, "ABI", check_abi(talk, registry->abi));
	if (status == SIDECAR_OK)
		status = check_done(session, "symbols", check_symbols(talk, registry));
	return status == SIDECAR_OK ? test_unless_cached(session) : status;
}

static enum sidecar_status test_on_device(struct sdc_trials *trials, struct sdc_trial *trial,
	const struct sdc_contents *contents, struct sdc_report *report, struct sdc_report *notes)
{
	struct probe_session session = { trials, trial,
		{ &trial->child, contents, report, trials->settings.timeout_ms,
			.file = main_file(trials->registry) },
		notes };
	enum sidecar_status status = run_probe_checks(&session);

	sdc_report_verdict(report, &trial->verdict);
	/* In exclusive compute mode, the host can use the GPU only after the probe exits. */
	if (status == SIDECAR_OK && !trial->result.gpu.exclusive)
		sdc_child_dismiss(&trial->child);
	else
		sdc_child_stop(&trial->child);
	return status;
}

static enum sidecar_status test_on_all_devices(
	struct sdc_trials *trials, const struct sdc_contents *contents, struct sdc_report *report)
{
	enum sidecar_status worst = SIDECAR_OK;
	bool any_passed = false;

	if (trials->count == 1)
		return test_on_device(trials, trials->each, contents, report, report);
	for (size_t i = 0; i < trials->count; i++) {
		struct sdc_report own = SDC_REPORT_INIT;
		enum sidecar_status status =
			test_on_device(trials, &trials->each[i], contents, &own, report);

		any_passed = any_passed || status == SIDECAR_OK;
		worst = sdc_worse(worst, status);
		/*
		 * A data file that changed after it was hashed fails the package on every device.
		 */
		if (status == SIDECAR_INTEGRITY_FAILED || status == SIDECAR_PACKAGE_INCOMPLETE) {
			sdc_report_pass(report, SDC_ERROR, &trials->each[i].verdict);
			return status;
		}
	}
	for (size_t i = 0; i < trials->count; i++) {
		const struct sdc_trial *trial = &trials->each[i];

		if (trial->verdict.status != SIDECAR_OK)
			sdc_report_wrap(report, any_passed ? SDC_WARNING : SDC_ERROR, NULL,
				&trial->verdict, "on GPU %d, ", trial->device);
	}
	return any_passed ? SIDECAR_OK : worst;
}

static bool needs_probe(const struct sdc_registry *registry)
{
	return (registry->cuda || registry->smoke) && sdc_platform_is_here(registry->platform);
}

static void start_probe(const struct sdc_trials *trials, struct sdc_trial *trial)
{
	struct sdc_message request = { SDC_ASK_DEVICE, .device = trial->device };

	memcpy(request.text, trials->driver, sizeof(request.text));
	trial->start_error = sdc_child_start(&trial->child, &trials->settings.probe);
	trial->child.log = trials->settings.log;
	if (!trial->start_error && trials->registry->cuda)
		trial->start_error = sdc_message_send(trial->child.channel, &request, -1);
	if (!trial->start_error && makes_context_early(trials))
		trial->start_error = sdc_message_send(trial->child.channel, &make_context, -1);
}

void sdc_trials_begin(struct sdc_trials *trials, const struct sdc_registry *registry,
	const struct sdc_trial_settings *settings)
{
	size_t count = registry->cuda ? settings->device_count : 1;

	*trials = (struct sdc_trials){ .registry = registry, .settings = *settings };
	if (!registry->cuda ||
		!sdc_search(&settings->outside, NULL, SDC_DRIVER_SONAME, trials->driver))
		trials->driver[0] = '\0';
	if (needs_probe(registry))
		trials->each = calloc(count, sizeof(*trials->each));
	for (; trials->each && trials->count < count; trials->count++) {
		struct sdc_trial *trial = &trials->each[trials->count];

		trial->device = registry->cuda ? settings->devices[trials->count] : SDC_NO_DEVICE;
		start_probe(trials, trial);
	}
}

/* Restarts the probes if the package's RUNPATH leads to another driver than they were given. */
static void use_package_driver(struct sdc_trials *trials)
{
	const char *driver = trials->setup.plan.driver;

	if (!trials->registry->cuda || !driver[0] || strcmp(driver, trials->driver) == 0 ||
		sdc_os_is_same_file(driver, trials->driver))
		return;
	memcpy(trials->driver, driver, sizeof(trials->driver));
	for (size_t i = 0; i < trials->count; i++) {
		sdc_child_stop(&trials->each[i].child);
		start_probe(trials, &trials->each[i]);
	}
}

static enum sidecar_status prepare(
	struct sdc_trials *trials, const struct sdc_contents *contents, struct sdc_report *report)
{
	const struct sdc_outside *outside = &trials->settings.outside;
	enum sidecar_status status = sdc_plan_make(contents, outside, &trials->setup.plan, report);

	if (status != SIDECAR_OK || trials->registry->library_count == 0)
		return status;
	use_package_driver(trials);
	return sdc_load_setup_finish(&trials->setup, contents, outside, report);
}

enum sidecar_status sdc_trials_run(
	struct sdc_trials *trials, const struct sdc_contents *contents, struct sdc_report *report)
{
	const struct sdc_registry *registry = trials->registry;
	const struct sdc_trial_settings *settings = &trials->settings;
	enum sidecar_status status = SIDECAR_OK;

	if (!sdc_platform_is_here(registry->platform))
		status = sdc_fail(report, SIDECAR_UNSUPPORTED_PLATFORM, main_file(registry),
			"is for %s, and this machine is %s" SDC_FIX
			"use the package for that platform",
			registry->platform, sdc_this_platform());
	if (sdc_gate(settings, "platform", SDC_NO_DEVICE, status) != SIDECAR_OK ||
		!needs_probe(registry))
		return status;
	if (!trials->each)
		return sdc_fail_memory(report);
	status = sdc_gate(
		settings, "dependencies", SDC_NO_DEVICE, prepare(trials, contents, report));
	return status == SIDECAR_OK ? test_on_all_devices(trials, contents, report) : status;
}

struct sdc_trial_result sdc_trials_result(const struct sdc_trials *trials, size_t index)
{
	return index < trials->count ? trials->each[index].result : (struct sdc_trial_result){ 0 };
}

const char *sdc_trials_driver(const struct sdc_trials *trials)
{
	for (size_t i = 0; i < trials->count; i++) {
		if (trials->each[i].result.gpu.driver_path[0])
			return trials->each[i].result.gpu.driver_path;
	}
	return NULL;
}

void sdc_trials_end(struct sdc_trials *trials)
{
	for (size_t i = 0; i < trials->count; i++)
		sdc_child_stop(&trials->each[i].child);
	free(trials->each);
	sdc_load_setup_free(&trials->setup);
	*trials = (struct sdc_trials){ 0 };
}
