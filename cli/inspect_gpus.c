/* `sidecar inspect`: which GPUs can run the code, as a Markdown table or for one machine. */
#include "cli/inspect.h"

#include <stdio.h>

#define TABLE_ROW "| %-10s | %-10s | %-32s | %-26s | %-15s |"

/* Older GPUs are listed only where something runs on them: CUDA 13 builds for none. */
#define OLDEST_LISTED 75

struct gpu_support {
	struct sdc_coverage coverage;
	size_t running, total; /* modules */
	unsigned driver; /* the CUDA version that the driver must support */
	bool too_old; /* some code would run with a newer driver */
	const char *level; /* the JSON's "coverage" */
	char text[64]; /* the JSON's "support" */
};

struct driver_name {
	char text[48];
};

static struct driver_name name_driver(unsigned cuda)
{
	struct driver_name name;

	if (sdc_driver_branch(cuda))
		snprintf(name.text, sizeof(name.text), "%u (CUDA %u.%u)", sdc_driver_branch(cuda),
			SDC_CUDA_PARTS(cuda));
	else
		snprintf(name.text, sizeof(name.text), "CUDA %u.%u", SDC_CUDA_PARTS(cuda));
	return name;
}

static bool is_damaged(const struct sdc_binaries *binaries)
{
	for (size_t f = 0; f < binaries->count; f++) {
		if (binaries->files[f].problem)
			return true;
	}
	return false;
}

/* The oldest driver for the CUDA runtime, whether that is shared or static (nvcc's default). */
static unsigned runtime_minimum(const struct sdc_binaries *binaries)
{
	unsigned cuda = sdc_binaries_linked_cuda(binaries);

	for (size_t m = 0; m < binaries->code.count; m++) {
		const struct sdc_module *module = &binaries->code.modules[m];

		for (size_t i = 0; module->origin == SDC_LINKED && i < module->image_count; i++)
			cuda = MAX(cuda, module->images[i].toolkit);
	}
	return sdc_cuda_for_toolkit(cuda);
}

static struct gpu_support compute_support(
	const struct sdc_inspection *inspection, struct sdc_machine machine)
{
	struct gpu_support support = { sdc_coverage_of(&inspection->kernel_index, machine),
		.level = "partial" };
	const size_t *modules = support.coverage.modules;
	unsigned runtime = runtime_minimum(&inspection->binaries);
	bool no_runtime = machine.cuda && machine.cuda < runtime;
	const char *words = NULL;

	support.running = modules[SDC_FIT_NATIVE] + modules[SDC_FIT_PTX];
	support.total = support.running + modules[SDC_FIT_MISSING] + modules[SDC_FIT_TOO_NEW];
	support.driver = MAX(support.coverage.driver, runtime);
	support.too_old = modules[SDC_FIT_TOO_NEW] || (no_runtime && support.running);
	if (modules[SDC_FIT_UNKNOWN] || is_damaged(&inspection->binaries)) {
		words = support.level = "unknown";
	} else if (support.running == 0 || no_runtime) {
		support.running = 0;
		support.level = "none";
		words = support.too_old ? "needs a newer driver" : "not supported";
	} else if (support.running < support.total) {
		snprintf(support.text, sizeof(support.text), "partial: %zu/%zu modules",
			support.running, support.total);
	} else if (support.coverage.absent) {
		snprintf(support.text, sizeof(support.text), "partial: %zu kernel%s absent",
			support.coverage.absent, sdc_plural(support.coverage.absent));
	} else if (support.coverage.traps) {
		snprintf(support.text, sizeof(support.text), "partial: %zu trap-only",
			support.coverage.traps);
	} else {
		support.level = "full";
		words = !modules[SDC_FIT_PTX]     ? "native"
			: modules[SDC_FIT_NATIVE] ? "native and through PTX"
						  : "through PTX";
	}
	if (words)
		snprintf(support.text, sizeof(support.text), "%s", words);
	return support;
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
	struct sdc_targets targets = sdc_code_targets(&inspection->binaries.code);
	unsigned oldest = targets.count ? UINT32_MAX : runtime_minimum(&inspection->binaries);

	for (size_t i = 0; i < targets.count; i++) {
		unsigned driver = compute_support(
			inspection, (struct sdc_machine){ targets.items[i].capability, 0 })
					  .driver;

		oldest = MIN(oldest, driver);
	}
	return oldest;
}

static void show_table_row(
	struct sdc_inspection *inspection, cJSON *list, const struct sdc_gpu_model *gpu)
{
	struct sdc_command *command = inspection->command;
	struct sdc_json *json = &command->json;
	struct gpu_support support = compute_support(
		inspection, (struct sdc_machine){ gpu->capability, inspection->machine.cuda });
	unsigned driver = sdc_cuda_for_target((struct sdc_target){ .capability = gpu->capability });
	char capability[24] = "";
	cJSON *item;

	if (gpu->capability < OLDEST_LISTED && support.running == 0)
		return;
	driver = MAX(driver, support.driver);
	if (inspection->registry || gpu->capability == SDC_FUTURE_DEVICE ||
		!(support.running || support.too_old))
		driver = 0;
	if (gpu->capability != SDC_FUTURE_DEVICE)
		snprintf(capability, sizeof(capability), "%u.%u", gpu->capability / 10,
			gpu->capability % 10);
	sdc_print_line(command, TABLE_ROW, gpu->generation, capability, gpu->cards, support.text,
		driver ? name_driver(driver).text : "");
	item = sdc_json_object(json, list, NULL);
	sdc_json_string(json, item, "generation", gpu->generation);
	sdc_json_string(json, item, "capability", capability);
	sdc_json_string(json, item, "cards", gpu->cards);
	sdc_json_string(json, item, "coverage", support.level);
	sdc_json_string(json, item, "support", support.text);
	add_driver(json, item, driver);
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
		sdc_print_line(command, "driver: %s or later", name_driver(oldest).text);
	if (sdc_code_targets(&inspection->binaries.code).count == 0)
		return;
	sdc_print_line(command, "%s", "");
	sdc_print_line(
		command, TABLE_ROW, "Generation", "Capability", "Cards", "Support", "Driver, from");
	sdc_print_line(command, TABLE_ROW, "---", "---", "---", "---", "---");
	for (const struct sdc_gpu_model *gpu = sdc_gpu_models; gpu->capability; gpu++)
		show_table_row(inspection, list, gpu);
}

static enum sidecar_status fail_driver(struct sdc_inspection *inspection, unsigned needed)
{
	return sdc_fail(&inspection->command->report, SIDECAR_DRIVER_TOO_OLD, inspection->path,
		"needs driver %s or later, not %s" SDC_FIX
		"update the driver, or build cubins for the device with an older toolkit",
		name_driver(needed).text,
		sdc_option(&inspection->command->options, SDC_OPT_DRIVER));
}

enum sidecar_status sdc_inspect_machine(struct sdc_inspection *inspection)
{
	struct sdc_targets targets = sdc_code_targets(&inspection->binaries.code);
	struct sdc_command *command = inspection->command;
	struct sdc_machine machine = inspection->machine;
	unsigned major = machine.capability / 10, minor = machine.capability % 10;
	struct gpu_support support;

	if (!machine.capability) {
		unsigned oldest = oldest_driver(inspection);

		return machine.cuda < oldest ? fail_driver(inspection, oldest) : SIDECAR_OK;
	}
	if (inspection->registry && !inspection->registry->cuda) {
		sdc_json_string(&command->json, command->json.root, "coverage", "full");
		sdc_print_summary(command, "it needs no GPU");
		return SIDECAR_OK;
	}
	support = compute_support(inspection, machine);
	sdc_json_string(&command->json, command->json.root, "coverage", support.level);
	sdc_json_string(&command->json, command->json.root, "support", support.text);
	if (!inspection->registry && (support.running || support.too_old))
		add_driver(&command->json, command->json.root, support.driver);
	sdc_print_summary(command, "capability %u.%u: %s", major, minor, support.text);
	/* The unreadable input has already been reported. */
	if (support.coverage.modules[SDC_FIT_UNKNOWN] || is_damaged(&inspection->binaries))
		return SIDECAR_UNREADABLE_INPUT;
	if (support.too_old)
		return fail_driver(inspection, support.driver);
	if (support.running == 0)
		return sdc_fail(&command->report, SIDECAR_UNSUPPORTED_DEVICE, inspection->path,
			"has no code for a device of capability %u.%u, %s%.600s" SDC_FIX
			"build it with -gencode arch=compute_%u,code=sm_%u",
			major, minor, targets.count ? "only for " : "and no kernel at all",
			sdc_targets_list(&targets).text, machine.capability, machine.capability);
	if (support.running < support.total || support.coverage.absent || support.coverage.traps)
		sdc_warn(&command->report, SIDECAR_UNSUPPORTED_DEVICE, inspection->path,
			"on a device of capability %u.%u, %zu of its %zu modules have no code, %zu "
			"other kernels are absent and %zu only trap; it works only if it never "
			"launches those there",
			major, minor, support.total - support.running, support.total,
			support.coverage.absent, support.coverage.traps);
	return SIDECAR_OK;
}
