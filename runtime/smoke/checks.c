/* The checks that one probe makes, on one device. */
#include "runtime/smoke/smoke.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "registry/fields.h"
#include "runtime/gpu/context.h"
#include "runtime/gpu/fit.h"
#include "runtime/gpu/gpus.h"

/*
 * The driver starts ten times as fast while another process has the GPU open, and a process that is
 * exiting slows the creation of a context. So the probe stays this long after a pass, unless the
 * host may need its memory. An engine may size its model by the memory that is free when it starts,
 * so a launcher's probe stays without its context.
 */
#define LINGER_MS 500

struct probe_session {
	struct sdc_probes *probes;
	struct sdc_probe *probe;
	struct sdc_probe_client client;
	struct sdc_report *notes;
};

enum sidecar_status sdc_check_done(const struct sdc_probe_settings *settings, const char *name,
	int device, enum sidecar_status status)
{
	if (settings && settings->listener.on_check)
		settings->listener.on_check(settings->listener.context, name, device, status);
	return status;
}

static enum sidecar_status check_done(
	const struct probe_session *session, const char *name, enum sidecar_status status)
{
	return sdc_check_done(&session->probes->settings, name, session->probe->device, status);
}

const char *sdc_main_file(const struct sdc_registry *registry)
{
	const struct sidecar_record *first = sdc_registry_next(registry, NULL, SIDECAR_ROW_LIBRARY);

	/* An engine's libraries are in no order, so the first is no more to blame than another. */
	if (registry->program &&
		(!first || sdc_registry_next(registry, first, SIDECAR_ROW_LIBRARY)))
		first = registry->program;
	return first ? first->name : registry->release;
}

static enum sidecar_status ask_by_name(struct sdc_probe_client *client, const char *doing,
	const char *name, struct sdc_message request)
{
	snprintf(request.name, sizeof(request.name), "%s", name);
	return sdc_probe_request(client, doing, name, &request, -1);
}

static struct sdc_gpu_need need_of(const struct sdc_probes *probes, int device)
{
	return (struct sdc_gpu_need){ probes->registry, device, sdc_main_file(probes->registry),
		probes->plan->cuda, probes->settings.min_free_bytes };
}

/* The user may not know that another GPU would do, so a second probe lists them. */
static enum sidecar_status check_fit(const struct probe_session *session, const struct sdc_gpu *gpu)
{
	const struct sdc_probes *probes = session->probes;
	const struct sdc_gpu_need need = need_of(probes, session->probe->device);
	struct sdc_probe_settings settings = probes->settings;
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_gpu_list *list = NULL;
	enum sidecar_status status = sdc_gpu_check(&need, gpu, &quiet);

	settings.probe = session->probe->program;
	settings.idle = NULL;
	if (status != SIDECAR_OK && gpu->count > 1 && probes->count == 1)
		list = sdc_gpu_list_query(&settings, probes->registry->gpu);
	if (status != SIDECAR_OK)
		sdc_gpu_list_refuse(list, &need, &quiet.verdict, session->client.report);
	free(list);
	return status;
}

/* A smoke test need not use the GPU, and may be cached, so it cannot show that the GPU fits. */
static enum sidecar_status check_device(struct probe_session *session)
{
	struct sdc_probe *probe = session->probe;
	enum sidecar_status status;
	struct sdc_gpu gpu;

	sdc_set_step(session->client.monitor, SIDECAR_STEP_DRIVER);
	status = sdc_probe_find_device(
		&session->client, session->probes->registry->gpu, probe->device, NULL, &gpu);
	if (status == SIDECAR_OK)
		status = check_fit(session, &gpu);
	if (check_done(session, "driver",
		    status == SIDECAR_UNSUPPORTED_DEVICE ? SIDECAR_OK : status) != SIDECAR_OK)
		return status;
	probe->result.gpu = gpu;
	return check_done(session, "targets", status);
}

static enum sidecar_status wait_for_context(struct probe_session *session)
{
	const struct sdc_gpu_need need = need_of(session->probes, session->probe->device);
	struct sdc_probe_client *client = &session->client;
	struct sdc_gpu *gpu = &session->probe->result.gpu;
	enum sidecar_status status;

	sdc_set_step(client->monitor, SIDECAR_STEP_DRIVER);
	status = sdc_probe_wait_for_context(client, session->probe->context_requested);
	sdc_contexts_proceed(session->probes->settings.contexts);
	if (status == SIDECAR_OK && client->total_memory) {
		gpu->knows_free = true;
		gpu->free_memory = client->free_memory;
		gpu->total_memory = client->total_memory;
		status = sdc_gpu_check(&need, gpu, client->report);
	}
	return check_done(session, "context", status);
}

enum sidecar_status sdc_abi_check(
	const struct sdc_registry *registry, uint64_t number, struct sdc_report *report)
{
	const struct sidecar_record *abi = registry->abi;

	if (number == sdc_row_abi_number(abi))
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_ABI_MISMATCH, sdc_main_file(registry),
		"%s returns %" PRIu64 ", but the registry requires %" PRIu64 SDC_FIX
		"build the backend and the host from the same header",
		abi->name, number, sdc_row_abi_number(abi));
}

static enum sidecar_status check_abi(
	struct sdc_probe_client *client, const struct sdc_registry *registry)
{
	enum sidecar_status status = ask_by_name(client, "calling", registry->abi->name,
		(struct sdc_message){ .type = SDC_ASK_ABI });

	return status == SIDECAR_OK ? sdc_abi_check(registry, client->answer.number, client->report)
				    : status;
}

static enum sidecar_status find_symbol(struct sdc_probe_client *client, const char *name)
{
	return ask_by_name(client, "finding", name, (struct sdc_message){ .type = SDC_ASK_SYMBOL });
}

/* Names every symbol that is missing, not only the first. */
static enum sidecar_status check_symbols(struct sdc_probe_client *client,
	const struct sdc_registry *registry, const struct sidecar_record *only_test)
{
	enum sidecar_status status = SIDECAR_OK;

	/* Thousands of operations may name one symbol, which this list has once. */
	for (size_t i = 0; !only_test && !client->broken && i < registry->symbol_count; i++)
		status = sdc_worse(status, find_symbol(client, registry->symbols[i]));
	for (const struct sidecar_record *row = registry->records;
		only_test && row->kind != SIDECAR_ROW_END; row++) {
		if (row->kind == SIDECAR_ROW_TEST && row != only_test)
			continue;
		for (size_t i = 0; !client->broken && sdc_row_export(registry, row, i); i++)
			status = sdc_worse(
				status, find_symbol(client, sdc_row_export(registry, row, i)));
	}
	return status;
}

static bool needs_compiling(const struct probe_session *session)
{
	const struct sdc_registry *registry = session->probes->registry;

	return sdc_device_code_for(registry, session->probe->result.gpu.capability).compiled;
}

static void begin_testing(const struct probe_session *session)
{
	sdc_set_step(session->client.monitor,
		needs_compiling(session) ? SIDECAR_STEP_COMPILING : SIDECAR_STEP_TESTING);
}

static enum sidecar_status run_smoke_test(struct probe_session *session)
{
	const struct sdc_test_runner *test_runner = &session->probes->settings.test_runner;
	const struct sidecar_record *smoke = session->probes->registry->smoke;
	struct sdc_message request = { SDC_ASK_TEST,
		.device = session->probes->registry->gpu ? session->probe->result.gpu.index
							 : SDC_NO_DEVICE,
		.real = sdc_row_tolerance(smoke) };
	struct sdc_probe_client *client = &session->client;
	enum sidecar_status status;
	int error;

	client->phase = SDC_IN_PACKAGE;
	client->compiling = needs_compiling(session);
	begin_testing(session);
	if (client->compiling)
		sdc_note(session->notes, client->file,
			"the driver is compiling its PTX for GPU %d, which can take minutes the "
			"first time" SDC_FIX "--timeout allows more than %u s",
			session->probe->device, client->timeout_ms / 1000);
	if (test_runner->run)
		return test_runner->run(test_runner->context, client, (int)request.device);
	error = sdc_os_random(&request.number, sizeof(request.number));
	if (error)
		return sdc_fail_errno(
			client->report, error, client->file, "draw a seed for its smoke test");
	snprintf(client->note, sizeof(client->note), " (seed %" PRIu64 ")", request.number);
	status = ask_by_name(client, "running", smoke->name, request);
	request.type = SDC_ASK_REFERENCE;
	if (status == SIDECAR_OK)
		status = ask_by_name(client, "running", sdc_row_reference(smoke), request);
	session->probe->result.worst_error = client->answer.real;
	client->note[0] = '\0';
	return status;
}

static enum sidecar_status test(struct probe_session *session)
{
	const struct sdc_probes *probes = session->probes;
	enum sidecar_status status = SIDECAR_OK;

	if (probes->registry->smoke_run && !probes->settings.test_runner.only) {
		begin_testing(session);
		session->client.compiling = needs_compiling(session);
		status = check_done(session, "program",
			sdc_probe_run_program(
				&session->client, probes->plan, &session->probe->result.gpu));
	}
	if (status != SIDECAR_OK || !probes->registry->smoke)
		return status;
	if (probes->registry->gpu == SDC_GPU_CUDA && !session->probe->context_requested)
		status = wait_for_context(session);
	if (status == SIDECAR_OK)
		status = check_done(session, "smoke test", run_smoke_test(session));
	if (status == SIDECAR_OK)
		status = check_done(session, "shadows",
			sdc_probe_check_loaded(
				&session->client, probes->plan, &probes->settings.outside));
	return status;
}

/* Returns false if there is no cache, or if it cannot be used. */
static bool find_pass_entry(
	const struct sdc_probes *probes, const struct sdc_gpu *gpu, struct sdc_cache_entry *pass)
{
	*pass = (struct sdc_cache_entry){ probes->settings.remember_in, .kind = SDC_CACHE_PASSED };
	return pass->folder &&
		sdc_pass_cache_key(
			probes->plan, probes->tested, gpu, &probes->settings.probe, &pass->key);
}

static enum sidecar_status test_unless_cached(struct probe_session *session)
{
	struct sdc_probe_client *client = &session->client;
	struct sdc_probe *probe = session->probe;
	struct sdc_probes *probes = session->probes;
	const int64_t began = sdc_os_now_ms();
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_cache_entry pass;
	const bool remembers = find_pass_entry(probes, &probe->result.gpu, &pass);
	char claimed[SDC_PATH_MAX];
	int claim = -1;
	const bool cached = remembers &&
		sdc_pass_cache_claim(&pass, client->timeout_ms, client->monitor, claimed, &claim);

	client->deadline += sdc_os_now_ms() - began;
	if (!cached)
		status = test(session);
	/* The package's code has run, and may have written to its own files. */
	if (status == SIDECAR_OK && sdc_has_smoke_test(probes->registry))
		status = sdc_package_recheck(client->package, client->report);
	probe->result.smoke_passed =
		status == SIDECAR_OK && !cached && sdc_has_smoke_test(probes->registry);
	if (status == SIDECAR_OK && remembers) {
		sdc_pass_cache_add(&pass);
		sdc_pass_inputs_write(&probes->inputs, probes->plan, probes->tested,
			probe->result.gpu.driver_path, probe->device);
	}
	sdc_claim_release(claimed, &claim);
	return status;
}

static enum sidecar_status check_loading(struct probe_session *session)
{
	const struct sdc_registry *registry = session->probes->registry;
	struct sdc_probe_client *client = &session->client;
	enum sidecar_status status = SIDECAR_OK;

	begin_testing(session);
	if (registry->vulkan)
		status = sdc_vulkan_replace_probe(session->probes, session->probe, client);
	if (status == SIDECAR_OK && registry->python)
		status = ask_by_name(client, "taking", registry->python,
			(struct sdc_message){ .type = SDC_ASK_PYTHON });
	if (status == SIDECAR_OK)
		status = sdc_probe_load(client, session->probes->plan, session->probes->tested);
	if (status == SIDECAR_OK && registry->vulkan)
		status = sdc_vulkan_confirm_device(session->probes, session->probe, client);
	check_done(session, "load", status);
	/* A backend with another ABI often lacks symbols too, so the number is checked first. */
	if (status == SIDECAR_OK && registry->abi)
		status = check_done(session, "ABI", check_abi(client, registry));
	if (status == SIDECAR_OK)
		status = check_done(session, "symbols",
			check_symbols(
				client, registry, session->probes->settings.test_runner.only));
	return status;
}

static bool has_cached_pass(const struct sdc_probes *probes, int device, const struct sdc_gpu *gpu)
{
	const struct sdc_gpu_need need = need_of(probes, device);
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_cache_entry pass;

	if (probes->registry->gpu && sdc_gpu_check(&need, gpu, &quiet) != SIDECAR_OK)
		return false;
	return find_pass_entry(probes, gpu, &pass) && sdc_pass_cache_has(&pass);
}

/* Takes the external libraries of an earlier probe as the tested ones; with NULL, none. */
static void set_tested_paths(struct sdc_probes *probes, const struct sdc_pass_inputs *inputs)
{
	for (size_t i = 0; i < probes->plan->count; i++) {
		const struct sdc_load_step *step = &probes->plan->steps[i];
		const char *path = inputs && step->kind == SDC_LOAD_EXTERNAL
			? sdc_pass_inputs_find(inputs, step)
			: NULL;

		free(probes->tested[i]);
		probes->tested[i] = path ? strdup(path) : NULL;
	}
}

/* Whether a pass is cached for @gpu, with the libraries that an earlier probe loaded. */
static bool recall(
	struct sdc_probes *probes, const struct sdc_probe *probe, const struct sdc_gpu *gpu)
{
	bool first = true, passed;

	/* All devices must pass with the same libraries, so the first to pass chooses them. */
	for (const struct sdc_probe *earlier = probes->each; earlier < probe; earlier++)
		first = first && earlier->verdict.status != SIDECAR_OK;
	if (first)
		set_tested_paths(probes, &probes->inputs);
	passed = has_cached_pass(probes, probe->device, gpu);
	if (first && !passed)
		set_tested_paths(probes, NULL);
	return passed;
}

static enum sidecar_status load_and_test(struct probe_session *session)
{
	const bool requested = session->probe->context_requested;
	const bool overlap = session->probes->settings.for_host;
	enum sidecar_status status = SIDECAR_OK;

	/* Another GPU's driver can shift Vulkan's numbers, and only a load shows that. */
	if (!requested && session->probes->settings.for_launcher &&
		!session->probes->registry->vulkan &&
		recall(session->probes, session->probe, &session->probe->result.gpu))
		return SIDECAR_OK;
	/* A host has the package loaded meanwhile. A tool reports on each in turn. */
	if (requested && !overlap)
		status = wait_for_context(session);
	if (status == SIDECAR_OK && session->probes->registry->smoke)
		status = check_loading(session);
	if (status == SIDECAR_OK && requested && overlap)
		status = wait_for_context(session);
	return status == SIDECAR_OK ? test_unless_cached(session) : status;
}

static enum sidecar_status run_checks(struct probe_session *session)
{
	const struct sdc_registry *registry = session->probes->registry;
	const char *path = session->probes->settings.probe.path,
		   *own = session->probes->plan->probe;
	enum sidecar_status status = check_done(session, "probe",
		sdc_probe_client_connect(&session->client, session->probe->start_error,
			path || !own[0] ? path : own));

	if (status == SIDECAR_OK && registry->gpu)
		status = check_device(session);
	if (status == SIDECAR_OK)
		status = load_and_test(session);
	/* CUDA tells the free memory only to a context, which a cached pass or a program spares. */
	if (status == SIDECAR_OK && registry->gpu == SDC_GPU_CUDA &&
		session->probes->settings.min_free_bytes && !session->client.has_context)
		status = wait_for_context(session);
	return status;
}

static bool should_linger(const struct probe_session *session)
{
	const struct sdc_probe_client *client = &session->client;

	return session->probes->registry->gpu == SDC_GPU_CUDA &&
		(client->total_memory == 0 ||
			client->free_memory >=
				SDC_AMPLE_MEMORY + session->probes->settings.min_free_bytes);
}

enum sidecar_status sdc_probe_run_checks(struct sdc_probes *probes, struct sdc_probe *probe,
	struct sdc_report *report, struct sdc_report *notes)
{
	struct probe_session session = { probes, probe,
		{ &probe->process, probes->plan->package, report, probes->settings.timeout_ms,
			sdc_main_file(probes->registry), .monitor = probes->settings.monitor },
		notes };
	const enum sidecar_status status = run_checks(&session);
	const bool lingers = should_linger(&session);

	/* In exclusive compute mode, the host can use the GPU only after the probe exits. */
	if (status == SIDECAR_OK && probes->settings.for_host && !probe->result.gpu.exclusive)
		sdc_probe_process_stop_later(&probe->process, lingers ? LINGER_MS : 0,
			lingers && probes->settings.for_launcher);
	else
		sdc_probe_process_stop(&probe->process);
	return status;
}

enum sidecar_status sdc_probe_recall(
	struct sdc_probes *probes, struct sdc_probe *probe, bool *passed, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_gpu gpu = { .count = 0 };

	if (probes->registry->gpu) {
		sdc_set_step(probes->settings.monitor, SIDECAR_STEP_DRIVER);
		status = sdc_contexts_describe(
			probes->settings.contexts, (size_t)(probe - probes->each), &gpu, report);
		gpu.index = probe->device;
	}
	*passed = status == SIDECAR_OK && recall(probes, probe, &gpu);
	if (*passed)
		probe->result.gpu = gpu;
	return status;
}
