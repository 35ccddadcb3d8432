/* The verb `sidecar doctor`: the start-up check, gate by gate, for a bug report. */
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "cli/probe_options.h"
#include "common/workers.h"
#include "registry/system.h"
#include "runtime/startup.h"
#include "verify/gpus.h"

#define MOST_OUTPUT MIB

struct doctor {
	struct sdc_command *command;
	struct sdc_trial_settings settings;
	int32_t devices[SDC_MAX_DEVICES];
	struct sdc_census census;
	cJSON *gates;
	int64_t since; /* when the last gate ended */
	char output[MOST_OUTPUT + 1]; /* what the probes have printed */
};

static void show_gate(void *context, const char *name, int device, enum sidecar_status status)
{
	struct doctor *doctor = context;
	struct sdc_json *json = &doctor->command->json;
	cJSON *gate = sdc_json_object(json, doctor->gates, NULL);
	int64_t now = sdc_os_now_us();
	char label[64];

	sdc_json_string(json, gate, "name", name);
	snprintf(label, sizeof(label), "%s", name);
	if (device != SDC_NO_DEVICE) {
		sdc_json_integer(json, gate, "device", (uint64_t)device);
		snprintf(label, sizeof(label), "GPU %d: %s", device, name);
	}
	sdc_json_string(json, gate, "status", sidecar_status_name(status));
	sdc_json_integer(json, gate, "microseconds", (uint64_t)(now - doctor->since));
	sdc_say(doctor->command, "  %-20s %-21s %8.1f ms", label, sidecar_status_name(status),
		(double)(now - doctor->since) / 1000);
	doctor->since = now;
	fflush(stdout);
}

static enum sidecar_status pass(struct doctor *doctor, const char *gate, enum sidecar_status status)
{
	return sdc_gate(&doctor->settings, gate, SDC_NO_DEVICE, status);
}

static void show_system(struct sdc_command *command)
{
	static const char *const variables[] = { "CUDA_VISIBLE_DEVICES", "LD_LIBRARY_PATH",
		"LD_PRELOAD" };
	cJSON *machine = sdc_json_object(&command->json, command->json.root, "machine");
	struct utsname system = { 0 };

	uname(&system);
	sdc_command_add_text(command, machine, "sidecar", SIDECAR_VERSION);
	sdc_command_add_text(command, machine, "platform", sdc_this_platform());
	sdc_command_add_text(command, machine, "kernel", system.release);
	sdc_command_add_text(command, machine, "glibc", gnu_get_libc_version());
	sdc_say(command, "sidecar %s on %s, Linux %s, glibc %s", SIDECAR_VERSION,
		sdc_this_platform(), system.release, gnu_get_libc_version());
	for (size_t i = 0; i < ARRAY_LEN(variables); i++) {
		const char *value = getenv(variables[i]);

		if (!value)
			continue;
		sdc_command_add_text(command, machine, variables[i], value);
		sdc_say(command, "%s=%s", variables[i], value);
	}
}

static void show_driver(struct sdc_command *command, const struct sdc_gpu *facts)
{
	const char *version = sdc_driver_version(facts) ? sdc_driver_version(facts) : "unknown";
	cJSON *driver = sdc_json_object(&command->json, command->json.root, "driver");
	char cuda[32] = "unknown";

	if (facts->cuda_version > 0)
		snprintf(cuda, sizeof(cuda), "%d.%d", facts->cuda_version / 1000,
			facts->cuda_version % 1000 / 10);
	sdc_command_add_text(command, driver, "path", facts->driver_path);
	sdc_command_add_text(command, driver, "version", version);
	sdc_command_add_text(command, driver, "cuda", cuda);
	sdc_say(command, "Driver: %s, version %s, for CUDA up to %s", facts->driver_path, version,
		cuda);
}

static void show_gpus(struct sdc_command *command, const struct sdc_census *census)
{
	cJSON *gpus = sdc_json_array(&command->json, command->json.root, "gpus");

	for (size_t i = 0; i < census->count; i++) {
		const struct sdc_gpu *facts = &census->gpus[i];
		cJSON *gpu = sdc_json_object(&command->json, gpus, NULL);
		char capability[32];

		snprintf(capability, sizeof(capability), "%u.%u", facts->capability / 10,
			facts->capability % 10);
		sdc_json_integer(&command->json, gpu, "device", i);
		sdc_command_add_text(command, gpu, "name", facts->name);
		sdc_command_add_text(command, gpu, "capability", capability);
		sdc_say(command, "GPU %zu: %s, compute capability %s%s", i, facts->name, capability,
			facts->exclusive ? ", one process at a time" : "");
	}
	if (census->failure.status != SIDECAR_OK)
		sdc_say(command, "%s: %s", census->count ? "Other GPUs" : "No GPU",
			census->failure.message);
}

/* Every GPU is tried, unless --device names one. */
static void look_at_machine(struct doctor *doctor)
{
	struct sdc_command *command = doctor->command;

	show_system(command);
	sdc_census_take(&doctor->settings, &doctor->census);
	if (doctor->census.driver.driver_path[0])
		show_driver(command, &doctor->census.driver);
	show_gpus(command, &doctor->census);
	if (sdc_has_option(&command->options, SDC_OPT_DEVICE) || doctor->census.count == 0)
		return;
	doctor->settings.device_count = doctor->census.count;
	for (size_t i = 0; i < doctor->census.count; i++)
		doctor->devices[i] = (int32_t)i;
}

/* Every refusal's message ends with its fix, after a semicolon outside any brackets. */
static void show_next_step(struct sdc_command *command, const struct sidecar_error *cause)
{
	char next[sizeof(cause->message)] = "nothing; a host will load this package here";
	int depth = 0;

	if (cause->status != SIDECAR_OK)
		snprintf(next, sizeof(next), "%s", cause->message);
	for (const char *at = cause->message; *at; at++) {
		depth += (*at == '(') - (*at == ')' && depth > 0);
		if (depth == 0 && sdc_starts_with(at, "; "))
			snprintf(next, sizeof(next), "%s", at + 2);
	}
	sdc_json_string(&command->json, command->json.root, "next", next);
	sdc_say(command, "Next: %s", next);
}

static void show_output(struct doctor *doctor)
{
	struct sdc_command *command = doctor->command;
	struct sdc_text all = { 0 };
	char *rest = doctor->output, shown[4 * 200 + 1];

	if (!rest[0])
		return;
	sdc_say(command, "The package printed%s:",
		strlen(rest) >= MOST_OUTPUT - 1 ? " (the first MiB)" : "");
	while (*rest) {
		size_t length = MIN(strcspn(rest, "\n"), sizeof(shown) / 4);
		char line[sizeof(shown) / 4 + 1];

		snprintf(line, sizeof(line), "%.*s", (int)length, rest);
		sdc_printable(shown, sizeof(shown), line);
		sdc_say(command, "  %s", shown);
		rest += length;
		sdc_text_printf(&all, "%s%s", shown, *rest == '\n' ? "\n" : "");
		rest += *rest == '\n';
	}
	sdc_json_string(&command->json, command->json.root, "output", all.failed ? "" : all.data);
	sdc_text_free(&all);
}

/* Hashing takes long, and cannot change this; but a damaged package is still worth knowing of. */
static void foretell(const struct doctor *doctor, const struct sdc_registry *registry)
{
	if (!registry->cuda || doctor->census.count > 0)
		return;
	sdc_say(doctor->command, "  It needs a GPU, so expect %s; its bytes are checked first",
		sidecar_status_name(doctor->census.failure.status));
	fflush(stdout);
}

static enum sidecar_status examine(struct doctor *doctor, const char *path)
{
	struct sdc_command *command = doctor->command;
	struct sdc_startup startup = SDC_STARTUP_INIT;
	const struct sidecar_error *cause = &command->report.verdict;
	struct sdc_loaded loaded = { 0 };
	enum sidecar_status status;

	sdc_say(command, "Gates for %s:", path);
	doctor->gates = sdc_json_array(&command->json, command->json.root, "gates");
	doctor->settings.watcher = (struct sdc_watcher){ show_gate, doctor };
	doctor->since = sdc_os_now_us();
	status = pass(doctor, "registry", sdc_command_load(command, &loaded));
	if (status == SIDECAR_OK)
		foretell(doctor, &loaded.registry);
	if (status == SIDECAR_OK)
		status = pass(doctor, "files",
			sdc_startup_begin(&startup, &loaded.registry, path, command->threads,
				&command->report));
	if (status == SIDECAR_OK)
		status = sdc_startup_finish(&startup, &doctor->settings, &command->report);
	for (size_t i = 0; i < startup.trials.count; i++)
		sdc_child_stop(&startup.trials.each[i].child);
	fflush(doctor->settings.log);
	show_output(doctor);
	/* Where some GPUs pass, what is left to do is for the first that does not. */
	for (size_t i = 0; cause->status == SIDECAR_OK && i < startup.trials.count; i++)
		cause = &startup.trials.each[i].verdict;
	if (status == SIDECAR_OK)
		sdc_conclude(command, "%s runs on this machine%s", loaded.registry.release,
			cause->status == SIDECAR_OK ? "" : ", but not on every GPU");
	else if (loaded.registry.release[0])
		sdc_say(command, "%s does not run on this machine", loaded.registry.release);
	show_next_step(command, cause);
	sdc_startup_end(&startup);
	sdc_source_unload(&loaded);
	return status;
}

static enum sidecar_status run(struct sdc_command *command)
{
	struct doctor *doctor;
	enum sidecar_status status;

	if (command->options.given[SDC_OPERAND].count != 1)
		return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
			"give the one folder of an installed package" SDC_FIX
			"see `sidecar doctor --help`");
	doctor = calloc(1, sizeof(*doctor));
	if (!doctor)
		return sdc_fail_memory(&command->report);
	doctor->command = command;
	status = sdc_command_trial(command, &doctor->settings, doctor->devices);
	if (status == SIDECAR_OK) {
		doctor->settings.log = fmemopen(doctor->output, MOST_OUTPUT, "w");
		status = doctor->settings.log ? SIDECAR_OK : sdc_fail_memory(&command->report);
	}
	if (status == SIDECAR_OK) {
		look_at_machine(doctor);
		status = examine(doctor, sdc_option(&command->options, SDC_OPERAND));
		fclose(doctor->settings.log);
	}
	free(doctor);
	return status;
}

const struct sdc_verb sdc_verb_doctor = {
	.name = "doctor",
	.purpose = "show why an installed package does or does not run on this machine",
	.help = "Usage: sidecar doctor DIR\n\n"
		"Shows the driver and the GPUs, each gate of the start-up check with its result\n"
		"and time, and the one thing to do next. Paste all of it into a bug report.\n\n"
		"  sidecar doctor backends/rowops --registry ./engine\n",
	.options = SDC_SHARED_OPTIONS | SDC_TAKES(SDC_OPERAND) | SDC_TRIAL_OPTIONS,
	.run = run,
};
