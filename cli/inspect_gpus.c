/* inspect: the table of GPUs for release notes, and the answer for one machine. */
#include "cli/inspect.h"

#include <stdio.h>

#define ROW "| %-10s | %-10s | %-32s | %-26s | %-15s |"

/* Older GPUs are listed only where something runs on them: CUDA 13 builds for none. */
#define OLDEST_LISTED 75

struct verdict {
	struct sdc_coverage coverage;
	size_t running, total; /* modules */
	unsigned driver; /* the CUDA version that it must have */
	bool too_old; /* the driver is why something does not run */
	const char *level; /* the JSON's "coverage" */
	char support[64];
};

struct phrase {
	char text[48];
};

static struct phrase driver_phrase(unsigned cuda)
{
	struct phrase phrase;

	if (sdc_driver_branch(cuda))
		snprintf(phrase.text, sizeof(phrase.text), "%u (CUDA %u.%u)",
			sdc_driver_branch(cuda), SDC_CUDA_PARTS(cuda));
	else
		snprintf(phrase.text, sizeof(phrase.text), "CUDA %u.%u", SDC_CUDA_PARTS(cuda));
	return phrase;
}

static bool is_damaged(const struct sdc_survey *survey)
{
	for (size_t f = 0; f < survey->count; f++) {
		if (survey->files[f].problem)
			return true;
	}
	return false;
}

/* What the CUDA runtime needs, whether it is linked to or, as nvcc does by default, linked in. */
static unsigned runtime_floor(const struct sdc_survey *survey)
{
	unsigned cuda = sdc_survey_linked(survey);

	for (size_t m = 0; m < survey->code.count; m++) {
		const struct sdc_module *module = &survey->code.modules[m];

		for (size_t i = 0; module->origin == SDC_LINKED && i < module->image_count; i++)
			cuda = MAX(cuda, module->images[i].toolkit);
	}
	return sdc_cuda_for_toolkit(cuda);
}

static struct verdict judge(const struct sdc_inspection *inspection, struct sdc_machine machine)
{
	struct verdict verdict = { sdc_coverage_of(&inspection->atlas, machine),
		.level = "partial" };
	const size_t *modules = verdict.coverage.modules;
	unsigned runtime = runtime_floor(&inspection->survey);
	bool no_runtime = machine.cuda && machine.cuda < runtime;
	const char *words = NULL;

	verdict.running = modules[SDC_FIT_NATIVE] + modules[SDC_FIT_PTX];
	verdict.total = verdict.running + modules[SDC_FIT_MISSING] + modules[SDC_FIT_TOO_NEW];
	verdict.driver = MAX(verdict.coverage.driver, runtime);
	verdict.too_old = modules[SDC_FIT_TOO_NEW] || (no_runtime && verdict.running);
	if (modules[SDC_FIT_UNKNOWN] || is_damaged(&inspection->survey)) {
		words = verdict.level = "unknown";
	} else if (verdict.running == 0 || no_runtime) {
		verdict.running = 0;
		verdict.level = "none";
		words = verdict.too_old ? "needs a newer driver" : "not supported";
	} else if (verdict.running < verdict.total) {
		snprintf(verdict.support, sizeof(verdict.support), "partial: %zu/%zu modules",
			verdict.running, verdict.total);
	} else if (verdict.coverage.absent) {
		snprintf(verdict.support, sizeof(verdict.support), "partial: %zu kernel%s absent",
			verdict.coverage.absent, sdc_plural(verdict.coverage.absent));
	} else if (verdict.coverage.traps) {
		snprintf(verdict.support, sizeof(verdict.support), "partial: %zu trap-only",
			verdict.coverage.traps);
	} else {
		verdict.level = "full";
		words = !modules[SDC_FIT_PTX]     ? "native"
			: modules[SDC_FIT_NATIVE] ? "native and through PTX"
						  : "through PTX";
	}
	if (words)
		snprintf(verdict.support, sizeof(verdict.support), "%s", words);
	return verdict;
}

static void add_driver(struct sdc_json *json, cJSON *parent, unsigned cuda)
{
	cJSON *driver = cuda ? sdc_json_object(json, parent, "driver") : NULL;
	char version[32];

	if (!driver)
		return;
	snprintf(version, sizeof(version), "%u.%u", SDC_CUDA_PARTS(cuda));
	sdc_json_string(json, driver, "cuda", version);
	if (sdc_driver_branch(cuda))
		sdc_json_integer(json, driver, "branch", sdc_driver_branch(cuda));
}

/* The oldest driver with which any of the code runs, on a device of its own target. */
static unsigned oldest_driver(const struct sdc_inspection *inspection)
{
	struct sdc_targets targets = sdc_code_targets(&inspection->survey.code);
	unsigned oldest = targets.count ? UINT32_MAX : runtime_floor(&inspection->survey);

	for (size_t i = 0; i < targets.count; i++) {
		unsigned driver =
			judge(inspection, (struct sdc_machine){ targets.items[i].capability, 0 })
				.driver;

		oldest = MIN(oldest, driver);
	}
	return oldest;
}

void sdc_inspect_table(struct sdc_inspection *inspection)
{
	struct sdc_command *command = inspection->command;
	struct sdc_json *json = &command->json;
	cJSON *list = sdc_json_array(json, json->root, "gpus");
	/* A registry does not say which toolkit built the code. */
	unsigned oldest = inspection->registry ? 0 : oldest_driver(inspection);

	add_driver(json, json->root, oldest);
	if (oldest)
		sdc_say(command, "driver: %s or later", driver_phrase(oldest).text);
	if (sdc_code_targets(&inspection->survey.code).count == 0)
		return;
	sdc_say(command, "%s", "");
	sdc_say(command, ROW, "Generation", "Capability", "Cards", "Support", "Driver, from");
	sdc_say(command, ROW, "---", "---", "---", "---", "---");
	for (const struct sdc_card *gpu = sdc_cards; gpu->capability; gpu++) {
		struct verdict verdict = judge(inspection,
			(struct sdc_machine){ gpu->capability, inspection->machine.cuda });
		unsigned driver =
			sdc_cuda_for_target((struct sdc_target){ .capability = gpu->capability });
		char capability[24] = "";
		cJSON *item;

		if (gpu->capability < OLDEST_LISTED && verdict.running == 0)
			continue;
		driver = MAX(driver, verdict.driver);
		if (inspection->registry || gpu->capability == SDC_FUTURE_DEVICE ||
			!(verdict.running || verdict.too_old))
			driver = 0;
		if (gpu->capability != SDC_FUTURE_DEVICE)
			snprintf(capability, sizeof(capability), "%u.%u", gpu->capability / 10,
				gpu->capability % 10);
		sdc_say(command, ROW, gpu->generation, capability, gpu->cards, verdict.support,
			driver ? driver_phrase(driver).text : "");
		item = sdc_json_object(json, list, NULL);
		sdc_json_string(json, item, "generation", gpu->generation);
		sdc_json_string(json, item, "capability", capability);
		sdc_json_string(json, item, "cards", gpu->cards);
		sdc_json_string(json, item, "coverage", verdict.level);
		sdc_json_string(json, item, "support", verdict.support);
		add_driver(json, item, driver);
	}
}

static enum sidecar_status fail_driver(struct sdc_inspection *inspection, unsigned needed)
{
	return sdc_fail(&inspection->command->report, SIDECAR_DRIVER_TOO_OLD, inspection->path,
		"needs driver %s or later, not %s" SDC_FIX
		"update the driver, or build cubins for the device with an older toolkit",
		driver_phrase(needed).text,
		sdc_option(&inspection->command->options, SDC_OPT_DRIVER));
}

enum sidecar_status sdc_inspect_machine(struct sdc_inspection *inspection)
{
	struct sdc_targets targets = sdc_code_targets(&inspection->survey.code);
	struct sdc_command *command = inspection->command;
	struct sdc_machine machine = inspection->machine;
	unsigned major = machine.capability / 10, minor = machine.capability % 10;
	struct verdict verdict;

	if (!machine.capability) {
		unsigned oldest = oldest_driver(inspection);

		return machine.cuda < oldest ? fail_driver(inspection, oldest) : SIDECAR_OK;
	}
	if (inspection->registry && !inspection->registry->cuda) {
		sdc_json_string(&command->json, command->json.root, "coverage", "full");
		sdc_conclude(command, "it needs no GPU");
		return SIDECAR_OK;
	}
	verdict = judge(inspection, machine);
	sdc_json_string(&command->json, command->json.root, "coverage", verdict.level);
	sdc_json_string(&command->json, command->json.root, "support", verdict.support);
	if (!inspection->registry && (verdict.running || verdict.too_old))
		add_driver(&command->json, command->json.root, verdict.driver);
	sdc_conclude(command, "capability %u.%u: %s", major, minor, verdict.support);
	/* What could not be read has had its finding. */
	if (verdict.coverage.modules[SDC_FIT_UNKNOWN] || is_damaged(&inspection->survey))
		return SIDECAR_UNREADABLE_INPUT;
	if (verdict.too_old)
		return fail_driver(inspection, verdict.driver);
	if (verdict.running == 0)
		return sdc_fail(&command->report, SIDECAR_UNSUPPORTED_DEVICE, inspection->path,
			"has no code for a device of capability %u.%u, %s%.600s" SDC_FIX
			"build it with -gencode arch=compute_%u,code=sm_%u",
			major, minor, targets.count ? "only for " : "and no kernel at all",
			sdc_targets_list(&targets).text, machine.capability, machine.capability);
	if (verdict.running < verdict.total || verdict.coverage.absent || verdict.coverage.traps)
		sdc_warn(&command->report, SIDECAR_UNSUPPORTED_DEVICE, inspection->path,
			"on a device of capability %u.%u, %zu of its %zu modules have no code, %zu "
			"other kernels are absent and %zu only trap" SDC_FIX
			"it works only if it never launches those there",
			major, minor, verdict.total - verdict.running, verdict.total,
			verdict.coverage.absent, verdict.coverage.traps);
	return SIDECAR_OK;
}
