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
#include "runtime/platform.h"

struct probe_session {
	struct sdc_probes *probes;
	struct sdc_probe *probe;
	struct sdc_probe_client client;
	struct sdc_report *notes;
};

static const struct sdc_message make_context = { .type = SDC_ASK_CONTEXT };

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

/* The file to name in a finding that concerns the package as a whole. */
static const char *main_file(const struct sdc_registry *registry)
{
	const struct sidecar_record *first = sdc_registry_next(registry, NULL, SIDECAR_ROW_LIBRARY);

	return first ? first->name : registry->release;
}

/* Creating a context takes 0.15 s, so it is requested early unless a cached pass may skip it. */
static bool makes_context_early(const struct sdc_probes *probes)
{
	return probes->registry->cuda && probes->registry->smoke && !probes->settings.remember_in;
}

static enum sidecar_status ask_by_name(struct sdc_probe_client *client, const char *doing,
	const char *name, struct sdc_message request)
{
	snprintf(request.name, sizeof(request.name), "%s", name);
	return sdc_probe_request(client, doing, name, &request, -1);
}

/* The smoke test may not show these faults: it need not call CUDA, and may be cached. */
static enum sidecar_status check_driver(
	const struct probe_session *session, const struct sdc_gpu *gpu)
{
	const struct sdc_probe_client *client = &session->client;
	unsigned needed = session->probes->setup.plan.cuda;

	if (gpu->cuda_version > 0 && (unsigned)gpu->cuda_version < needed)
		return sdc_fail(client->report, SIDECAR_DRIVER_TOO_OLD, client->file,
			"is for CUDA %u, and the driver %s runs CUDA up to %d.%d" SDC_FIX
			"update the driver, or use a package for an older CUDA",
			needed / 1000, gpu->driver_path, SDC_CUDA_PARTS(gpu->cuda_version));
	if (gpu->prohibited)
		return sdc_fail(client->report, SIDECAR_DEVICE_BUSY, client->file,
			"GPU %d is in the prohibited compute mode" SDC_FIX
			"change that with nvidia-smi, or choose another",
			session->probe->device);
	return SIDECAR_OK;
}

static enum sidecar_status check_device(struct probe_session *session)
{
	const char *declared = session->probes->registry->cuda->name;
	struct sdc_gpu *gpu = &session->probe->result.gpu;
	struct sdc_probe_client *client = &session->client;
	struct sdc_targets targets;
	enum sidecar_status status;

	client->phase = SDC_IN_DRIVER;
	status = sdc_probe_request(client, "starting", "the CUDA driver (cuInit)", NULL, -1);
	if (status == SIDECAR_OK)
		status = check_driver(session, &client->answer.gpu);
	if (check_done(session, "driver", status) != SIDECAR_OK)
		return status;
	*gpu = client->answer.gpu;
	sdc_targets_parse(declared, &targets);
	if (!sdc_targets_run_on(&targets, gpu->capability))
		status = sdc_fail(client->report, SIDECAR_UNSUPPORTED_DEVICE, client->file,
			"has code for %s, and none of that runs on GPU %d (%s, compute capability "
			"%u.%u)" SDC_FIX "use a package built for sm_%u",
			declared, session->probe->device, gpu->name, gpu->capability / 10,
			gpu->capability % 10, gpu->capability);
	return check_done(session, "targets", status);
}

static enum sidecar_status wait_for_context(
	struct probe_session *session, const struct sdc_message *request)
{
	struct sdc_probe_client *client = &session->client;
	enum sidecar_status status;

	client->phase = SDC_IN_DRIVER;
	status = sdc_probe_request(client, "making", "a CUDA context", request, -1);
	if (status == SIDECAR_OK) {
		client->free_memory = client->answer.free_memory;
		client->total_memory = client->answer.total_memory;
	}
	return check_done(session, "context", status);
}

static enum sidecar_status check_abi(
	struct sdc_probe_client *client, const struct sidecar_record *abi)
{
	enum sidecar_status status = ask_by_name(
		client, "calling", abi->name, (struct sdc_message){ .type = SDC_ASK_ABI });

	if (status != SIDECAR_OK || client->answer.number == sdc_row_abi_number(abi))
		return status;
	return sdc_fail(client->report, SIDECAR_ABI_MISMATCH, client->file,
		"%s returns %" PRIu64 ", but the registry requires %" PRIu64 SDC_FIX
		"build the backend and the host from the same header",
		abi->name, client->answer.number, sdc_row_abi_number(abi));
}

/* Names every symbol that is missing, not only the first. */
static enum sidecar_status check_symbols(struct sdc_probe_client *client,
	const struct sdc_registry *registry, const struct sidecar_record *only_test)
{
	enum sidecar_status status = SIDECAR_OK;

	/* Thousands of operations may name one symbol, which this list has once. */
	if (!only_test) {
		for (size_t i = 0; !client->broken && i < registry->symbol_count; i++)
			status = sdc_worse(status,
				ask_by_name(client, "finding", registry->symbols[i],
					(struct sdc_message){ .type = SDC_ASK_SYMBOL }));
		return status;
	}
	for (const struct sidecar_record *row = registry->records; row->kind != SIDECAR_ROW_END;
		row++) {
		if (row->kind == SIDECAR_ROW_TEST && row != only_test)
			continue;
		for (size_t i = 0; !client->broken && sdc_row_symbol(row, i); i++)
			status = sdc_worse(status,
				ask_by_name(client, "finding", sdc_row_symbol(row, i),
					(struct sdc_message){ .type = SDC_ASK_SYMBOL }));
	}
	return status;
}

static enum sidecar_status run_smoke_test(struct probe_session *session)
{
	const struct sdc_test_runner *test_runner = &session->probes->settings.test_runner;
	const struct sidecar_record *smoke = session->probes->registry->smoke;
	struct sdc_message request = { SDC_ASK_TEST, .device = session->probe->device,
		.real = sdc_row_tolerance(smoke) };
	struct sdc_probe_client *client = &session->client;
	enum sidecar_status status;
	int error;

	client->phase = SDC_IN_PACKAGE;
	client->compiling = sdc_device_code_for(
		session->probes->registry, session->probe->result.gpu.capability)
				    .compiled;
	if (client->compiling)
		sdc_note(session->notes, client->file,
			"the driver is compiling its PTX for GPU %d, which can take minutes the "
			"first time" SDC_FIX "--timeout allows more than %u s",
			session->probe->device, client->timeout_ms / 1000);
	if (test_runner->run)
		return test_runner->run(test_runner->context, client, session->probe->device);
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

static enum sidecar_status list_outside_libraries(struct probe_session *session)
{
	const struct sdc_outside_listener *listener = &session->probes->settings.outside;
	struct sdc_message request = { .type = SDC_ASK_OUTSIDE };
	struct sdc_probe_client *client = &session->client;

	for (;;) {
		enum sidecar_status status =
			sdc_probe_request(client, "listing", "its libraries", &request, -1);

		if (status != SIDECAR_OK || client->answer.index <= request.index)
			return status;
		listener->on_library(listener->context, client->answer.text);
		request.index = client->answer.index;
	}
}

static enum sidecar_status test_unless_cached(struct probe_session *session)
{
	const struct sdc_probes *probes = session->probes;
	const char *folder = probes->settings.remember_in;
	enum sidecar_status status = SIDECAR_OK;
	const struct sdc_message list_copies = { .type = SDC_ASK_OTHER_COPIES };
	struct sdc_digest key;

	if (folder &&
		!sdc_pass_cache_key(probes->registry, &probes->setup.plan,
			&session->probe->result.gpu,
			session->client.hosted ? probes->settings.probe.path : NULL, &key))
		folder = NULL;
	if (folder && sdc_pass_cache_has(folder, &key))
		return SIDECAR_OK;
	if (probes->registry->cuda && !makes_context_early(probes))
		status = wait_for_context(session, &make_context);
	if (status == SIDECAR_OK)
		status = check_done(session, "smoke test", run_smoke_test(session));
	if (status == SIDECAR_OK)
		status = check_done(session, "shadows",
			sdc_probe_request(
				&session->client, "listing", "its libraries", &list_copies, -1));
	if (status == SIDECAR_OK && probes->settings.outside.on_library)
		status = list_outside_libraries(session);
	session->probe->result.smoke_passed = status == SIDECAR_OK;
	if (status == SIDECAR_OK && folder)
		sdc_pass_cache_add(folder, &key);
	return status;
}

static enum sidecar_status run_probe_checks(struct probe_session *session)
{
	const struct sdc_registry *registry = session->probes->registry;
	struct sdc_probe_client *client = &session->client;
	enum sidecar_status status = check_done(session, "probe",
		sdc_probe_client_connect(
			client, session->probe->start_error, session->probes->settings.probe.path));

	if (status == SIDECAR_OK && registry->cuda)
		status = check_device(session);
	if (status == SIDECAR_OK && makes_context_early(session->probes))
		status = wait_for_context(session, NULL);
	if (status != SIDECAR_OK || !registry->smoke)
		return status;
	status = check_done(session, "load",
		sdc_probe_load(client, &session->probes->setup, &session->probes->settings.places));
	/* A backend with another ABI often lacks symbols too, so the number is checked first. */
	if (status == SIDECAR_OK && registry->abi)
		status = check_done(session, "ABI", check_abi(client, registry->abi));
	if (status == SIDECAR_OK)
		status = check_done(session, "symbols",
			check_symbols(
				client, registry, session->probes->settings.test_runner.only));
	return status == SIDECAR_OK ? test_unless_cached(session) : status;
}

static enum sidecar_status test_on_device(struct sdc_probes *probes, struct sdc_probe *probe,
	const struct sdc_copies *copies, struct sdc_report *report, struct sdc_report *notes)
{
	struct probe_session session = { probes, probe,
		{ &probe->process, copies, report, probes->settings.timeout_ms,
			.file = main_file(probes->registry) },
		notes };
	enum sidecar_status status = run_probe_checks(&session);

	sdc_report_verdict(report, &probe->verdict);
	/* In exclusive compute mode, the host can use the GPU only after the probe exits. */
	if (status == SIDECAR_OK && !probe->result.gpu.exclusive)
		sdc_probe_process_stop_later(&probe->process);
	else
		sdc_probe_process_stop(&probe->process);
	return status;
}

static enum sidecar_status test_on_all_devices(
	struct sdc_probes *probes, const struct sdc_copies *copies, struct sdc_report *report)
{
	enum sidecar_status worst = SIDECAR_OK;
	bool any_passed = false;

	if (probes->count == 1)
		return test_on_device(probes, probes->each, copies, report, report);
	for (size_t i = 0; i < probes->count; i++) {
		struct sdc_report own = SDC_REPORT_INIT;
		enum sidecar_status status =
			test_on_device(probes, &probes->each[i], copies, &own, report);

		any_passed = any_passed || status == SIDECAR_OK;
		worst = sdc_worse(worst, status);
		/*
		 * A data file that changed after it was hashed fails the package on every device.
		 */
		if (status == SIDECAR_INTEGRITY_FAILED || status == SIDECAR_PACKAGE_INCOMPLETE) {
			sdc_report_pass(report, SDC_ERROR, &probes->each[i].verdict);
			return status;
		}
	}
	for (size_t i = 0; i < probes->count; i++) {
		const struct sdc_probe *probe = &probes->each[i];

		if (probe->verdict.status != SIDECAR_OK)
			sdc_report_wrap(report, any_passed ? SDC_WARNING : SDC_ERROR, NULL,
				&probe->verdict, "on GPU %d, ", probe->device);
	}
	return any_passed ? SIDECAR_OK : worst;
}

static bool needs_probe(const struct sdc_registry *registry)
{
	return (registry->cuda || registry->smoke) && sdc_platform_fits(registry);
}

static void start_probe(const struct sdc_probes *probes, struct sdc_probe *probe)
{
	struct sdc_message request = { SDC_ASK_DEVICE, .device = probe->device };

	memcpy(request.text, probes->driver, sizeof(request.text));
	probe->start_error = sdc_probe_process_start(&probe->process, &probes->settings.probe);
	probe->process.log = probes->settings.log;
	if (!probe->start_error && probes->registry->cuda)
		probe->start_error = sdc_message_send(probe->process.channel, &request, -1);
	if (!probe->start_error && makes_context_early(probes))
		probe->start_error = sdc_message_send(probe->process.channel, &make_context, -1);
}

void sdc_probes_start(struct sdc_probes *probes, const struct sdc_registry *registry,
	const struct sdc_probe_settings *settings)
{
	size_t count = registry->cuda ? settings->device_count : 1;

	*probes = (struct sdc_probes){ .registry = registry, .settings = *settings };
	if (!registry->cuda ||
		!sdc_search(&settings->places, NULL, SDC_DRIVER_SONAME, probes->driver))
		probes->driver[0] = '\0';
	if (needs_probe(registry))
		probes->each = calloc(count, sizeof(*probes->each));
	for (; probes->each && probes->count < count; probes->count++) {
		struct sdc_probe *probe = &probes->each[probes->count];

		probe->device = registry->cuda ? settings->devices[probes->count] : SDC_NO_DEVICE;
		start_probe(probes, probe);
	}
}

/* Restarts the probes if the package's RUNPATH leads to another driver than they were given. */
static void use_package_driver(struct sdc_probes *probes)
{
	const char *driver = probes->setup.plan.driver;

	if (!probes->registry->cuda || !driver[0] || strcmp(driver, probes->driver) == 0 ||
		sdc_os_is_same_file(driver, probes->driver))
		return;
	memcpy(probes->driver, driver, sizeof(probes->driver));
	for (size_t i = 0; i < probes->count; i++) {
		sdc_probe_process_stop(&probes->each[i].process);
		start_probe(probes, &probes->each[i]);
	}
}

static enum sidecar_status prepare(
	struct sdc_probes *probes, const struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_search_places *places = &probes->settings.places;
	enum sidecar_status status =
		sdc_load_plan_make(copies, places, &probes->setup.plan, report);

	if (status != SIDECAR_OK || probes->registry->library_count == 0)
		return status;
	use_package_driver(probes);
	return sdc_load_setup_finish(&probes->setup, copies, places, report);
}

enum sidecar_status sdc_probes_run(
	struct sdc_probes *probes, const struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_registry *registry = probes->registry;
	const struct sdc_probe_settings *settings = &probes->settings;
	enum sidecar_status status = sdc_platform_check(registry, main_file(registry), report);

	if (sdc_check_done(settings, "platform", SDC_NO_DEVICE, status) != SIDECAR_OK ||
		!needs_probe(registry))
		return status;
	if (!probes->each)
		return sdc_fail_memory(report);
	status = sdc_check_done(
		settings, "dependencies", SDC_NO_DEVICE, prepare(probes, copies, report));
	return status == SIDECAR_OK ? test_on_all_devices(probes, copies, report) : status;
}

struct sdc_probe_result sdc_probes_result(const struct sdc_probes *probes, size_t index)
{
	return index < probes->count ? probes->each[index].result : (struct sdc_probe_result){ 0 };
}

const char *sdc_probes_driver(const struct sdc_probes *probes)
{
	for (size_t i = 0; i < probes->count; i++) {
		if (probes->each[i].result.gpu.driver_path[0])
			return probes->each[i].result.gpu.driver_path;
	}
	return NULL;
}

void sdc_probes_end(struct sdc_probes *probes)
{
	for (size_t i = 0; i < probes->count; i++)
		sdc_probe_process_stop(&probes->each[i].process);
	free(probes->each);
	sdc_load_setup_free(&probes->setup);
	*probes = (struct sdc_probes){ 0 };
}
