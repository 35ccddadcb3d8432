#include "runtime/smoke/smoke.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/gpu/context.h"
#include "runtime/gpu/fit.h"

/*
 * With one queue to the GPU rather than the usual eight, a context is created in half the time.
 * Tests other than the smoke test run as the host would.
 */
static struct sdc_probe_program program_for(const struct sdc_probes *probes)
{
	struct sdc_probe_program program = probes->settings.probe;

	if (!program.path && probes->plan && probes->plan->probe[0])
		program.path = probes->plan->probe;
	program.one_queue =
		probes->registry->gpu == SDC_GPU_CUDA && !probes->settings.test_runner.run;
	return program;
}

static bool take_idle_probe(const struct sdc_probes *probes, struct sdc_probe *probe)
{
	struct sdc_idle_probe *idle = probes->settings.idle;

	if (!idle || idle->process.process.id == 0 || idle->process.reaping)
		return false;
	if (probes->registry->gpu != idle->kind || strcmp(idle->driver, probes->driver) != 0) {
		sdc_probe_process_stop_later(&idle->process, 0, false);
		return false;
	}
	probe->process = idle->process;
	idle->process.process.id = 0;
	return true;
}

/*
 * A context takes long to create, so it is requested at once if the test @will_run. A program goes
 * first, since it may need the GPU to itself.
 */
static void start_probe(const struct sdc_probes *probes, struct sdc_probe *probe, bool will_run)
{
	const struct sdc_message make_context = { .type = SDC_ASK_CONTEXT };
	const struct sdc_probe_program program = program_for(probes);
	const enum sdc_gpu_kind kind = probes->registry->gpu;
	struct sdc_message request = { kind ? sdc_gpu_interface(kind)->question : SDC_ASK_DEVICE,
		.device = probe->device, .flag = probes->settings.software_gpu };

	memcpy(request.text, probes->driver, sizeof(request.text));
	probe->program = program;
	probe->started = true;
	probe->context_requested = will_run && kind == SDC_GPU_CUDA && probes->registry->smoke &&
		!probes->registry->smoke_run;
	probe->awaits_hashes = !program.path && sdc_packaged_probe(probes->registry);
	if (probe->awaits_hashes)
		return;
	probe->start_error = take_idle_probe(probes, probe)
		? 0
		: sdc_probe_process_start(&probe->process, &program);
	probe->process.log = probes->settings.log;
	if (!probe->start_error && kind)
		probe->start_error = sdc_message_send(probe->process.channel, &request, -1);
	if (!probe->start_error && probe->context_requested)
		probe->start_error = sdc_message_send(probe->process.channel, &make_context, -1);
}

static enum sidecar_status test_on_device(struct sdc_probes *probes, struct sdc_probe *probe,
	struct sdc_report *report, struct sdc_report *notes)
{
	enum sidecar_status status = SIDECAR_OK;
	bool passed = false;

	if (!probe->started)
		status = sdc_probe_recall(probes, probe, &passed, report);
	if (status == SIDECAR_OK && !passed) {
		if (!probe->started)
			start_probe(probes, probe, true);
		status = sdc_probe_run_checks(probes, probe, report, notes);
	}
	sdc_report_verdict(report, &probe->verdict);
	return status;
}

static enum sidecar_status test_on_all_devices(struct sdc_probes *probes, struct sdc_report *report)
{
	enum sidecar_status worst = SIDECAR_OK;
	bool any_passed = false;

	if (probes->count == 1)
		return test_on_device(probes, probes->each, report, report);
	for (size_t i = 0; i < probes->count; i++) {
		struct sdc_report own = SDC_REPORT_INIT;
		enum sidecar_status status = test_on_device(probes, &probes->each[i], &own, report);

		any_passed = any_passed || status == SIDECAR_OK;
		worst = sdc_worse(worst, status);
		/*
		 * A file that changed after it was hashed fails the package on every device.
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

void sdc_probes_start(struct sdc_probes *probes, const struct sdc_registry *registry,
	const struct sdc_probe_settings *settings)
{
	size_t count = registry->gpu ? settings->device_count : 1;
	bool any_context = false;

	*probes = (struct sdc_probes){ .registry = registry, .settings = *settings };
	if (!sdc_needs_probe(registry) || !sdc_platform_fits(registry))
		return;
	sdc_gpu_find_driver(registry->gpu, &settings->places, probes->driver);
	if (settings->remember_in)
		sdc_pass_inputs_read(
			&probes->inputs, settings->remember_in, registry, &settings->probe);
	probes->each = calloc(count, sizeof(*probes->each));
	for (; probes->each && probes->count < count; probes->count++) {
		struct sdc_probe *probe = &probes->each[probes->count];
		bool expected;

		probe->device = registry->gpu ? settings->devices[probes->count] : SDC_NO_DEVICE;
		expected = sdc_pass_inputs_expect_pass(&probes->inputs, probe->device);
		if (!expected || !settings->skip_probe)
			start_probe(probes, probe, !expected);
		any_context = any_context || probe->context_requested;
	}
	if (!any_context)
		sdc_contexts_proceed(settings->contexts);
}

/* Starts the probes that are in the package, and restarts any whose driver a RUNPATH replaces. */
static void follow_plan(struct sdc_probes *probes)
{
	const char *driver = probes->plan->driver;
	const bool other_driver = driver[0] && strcmp(driver, probes->driver) != 0 &&
		!sdc_os_is_same_file(driver, probes->driver);

	if (other_driver)
		memcpy(probes->driver, driver, sizeof(probes->driver));
	for (struct sdc_probe *probe = probes->each; probe < probes->each + probes->count;
		probe++) {
		if (!other_driver && !probe->awaits_hashes)
			continue;
		sdc_probe_process_stop(&probe->process);
		start_probe(probes, probe, probe->context_requested);
	}
}

enum sidecar_status sdc_probes_run(
	struct sdc_probes *probes, const struct sdc_plan *plan, struct sdc_report *report)
{
	probes->plan = plan;
	probes->tested = calloc(plan->count + 1, sizeof(*probes->tested));
	if (!probes->tested || !probes->each)
		return sdc_fail_memory(report);
	follow_plan(probes);
	return test_on_all_devices(probes, report);
}

struct sdc_probe_result sdc_probes_result(const struct sdc_probes *probes, size_t index)
{
	return index < probes->count ? probes->each[index].result : (struct sdc_probe_result){ 0 };
}

struct sdc_tested sdc_probes_tested(const struct sdc_probes *probes)
{
	const bool is_cuda = probes->registry->gpu == SDC_GPU_CUDA;
	struct sdc_tested tested = { probes->tested, NULL, is_cuda && probes->driver[0] };

	for (size_t i = 0; is_cuda && !tested.driver && i < probes->count; i++) {
		if (probes->each[i].result.gpu.driver_path[0])
			tested.driver = probes->each[i].result.gpu.driver_path;
	}
	return tested;
}

void sdc_probes_end(struct sdc_probes *probes)
{
	for (size_t i = 0; i < probes->count; i++)
		sdc_probe_process_stop(&probes->each[i].process);
	free(probes->each);
	sdc_pass_inputs_free(&probes->inputs);
	for (size_t i = 0; probes->tested && i < probes->plan->count; i++)
		free(probes->tested[i]);
	free(probes->tested);
	*probes = (struct sdc_probes){ 0 };
}
