/* `sidecar inspect`: lists the CUDA modules, their targets, and the kernels that only trap. */
#include "cli/inspect.h"

#include <stdio.h>

#define MAX_TRAP_WARNINGS 20

static void add_targets(struct sdc_inspection *inspection, cJSON *parent, bool embedded)
{
	const struct sdc_code *code = &inspection->binaries.code;
	struct sdc_command *command = inspection->command;
	struct sdc_targets targets = { 0 };
	size_t modules = 0, empty = 0;
	char summary[80];
	cJSON *list;

	for (size_t m = 0; m < code->count; m++) {
		const struct sdc_module *module = &code->modules[m];

		if ((module->origin == SDC_EMBEDDED) != embedded ||
			(module->problem && module->image_count == 0))
			continue;
		modules++;
		empty += sdc_module_is_empty(module);
		for (size_t i = 0; i < module->image_count; i++)
			sdc_targets_add(&targets, module->images[i].target);
	}
	if (inspection->registry)
		modules = 0;
	sdc_json_integer(&command->json, parent, "modules", modules);
	list = sdc_json_array(&command->json, parent, "targets");
	snprintf(summary, sizeof(summary),
		empty ? "%zu module%s, %zu with no kernel" : "%zu module%s", modules,
		sdc_plural(modules), empty);
	if (embedded && modules)
		sdc_print_line(
			command, "and among its data, for its own code to load: %s", summary);
	else if (!embedded && !inspection->registry)
		sdc_print_summary(command, "%s: %s", inspection->path, summary);
	for (size_t t = 0; t < targets.count; t++) {
		struct sdc_target_name name = sdc_target_name(targets.items[t]);
		cJSON *item = sdc_json_object(&command->json, list, NULL);
		size_t with_target = 0;

		for (size_t m = 0; modules && m < code->count; m++)
			with_target += (code->modules[m].origin == SDC_EMBEDDED) == embedded &&
				sdc_module_has_target(&code->modules[m], targets.items[t]);
		sdc_json_string(&command->json, item, "name", name.text);
		sdc_json_integer(&command->json, item, "modules", with_target);
		if (modules)
			sdc_print_line(command, "  %-13s in %zu", name.text, with_target);
		else
			sdc_print_line(command, "  %s", name.text);
	}
}

static void add_module(struct sdc_command *command, cJSON *list, const struct sdc_module *module)
{
	static const char *const compressions[] = { [SDC_COMPRESSION_NONE] = "none",
		[SDC_COMPRESSION_LZ4] = "lz4",
		[SDC_COMPRESSION_ZSTD] = "zstd" };
	struct sdc_json *json = &command->json;
	cJSON *item = sdc_json_object(json, list, NULL), *images;

	sdc_command_add_text(command, item, "file", module->file);
	sdc_json_integer(json, item, "number", module->number);
	if (module->problem)
		sdc_json_string(json, item, "problem", module->problem);
	images = sdc_json_array(json, item, "images");
	for (size_t i = 0; i < module->image_count; i++) {
		cJSON *image = sdc_json_object(json, images, NULL);

		sdc_json_string(
			json, image, "target", sdc_target_name(module->images[i].target).text);
		sdc_json_string(
			json, image, "compression", compressions[module->images[i].packing]);
		sdc_json_integer(json, image, "kernels", module->images[i].kernel_count);
	}
}

void sdc_inspect_targets(struct sdc_inspection *inspection)
{
	const struct sdc_code *code = &inspection->binaries.code;
	struct sdc_command *command = inspection->command;
	struct sdc_json *json = &command->json;
	cJSON *list;

	add_targets(inspection, json->root, false);
	if (inspection->registry)
		return;
	add_targets(inspection, sdc_json_object(json, json->root, "embedded"), true);
	list = sdc_json_array(json, json->root, "module_list");
	for (size_t m = 0; command->as_json && m < code->count; m++) {
		if (code->modules[m].origin != SDC_EMBEDDED)
			add_module(command, list, &code->modules[m]);
	}
}

struct trap_counts {
	cJSON *list;
	size_t stubs; /* kernels that trap on every target */
	size_t partial; /* traps in kernels that work on another target */
	const char *first_stub;
};

static void add_traps(struct sdc_inspection *inspection, const struct sdc_module *module,
	size_t index, struct trap_counts *counts)
{
	const struct sdc_image *image = &module->images[index];
	struct sdc_target_name target = sdc_target_name(image->target);
	struct sdc_command *command = inspection->command;

	for (size_t k = 0; k < image->kernel_count; k++) {
		const struct sdc_kernel *kernel = &image->kernels[k];
		const struct sdc_image *real;
		cJSON *item;

		if (!kernel->traps)
			continue;
		real = sdc_find_working_image(
			&inspection->kernel_index, module, image, kernel->key);
		item = sdc_json_object(&command->json, counts->list, NULL);
		sdc_command_add_text(command, item, "name", kernel->name);
		sdc_json_string(&command->json, item, "target", target.text);
		if (!real) {
			counts->stubs += sdc_is_first_image_with(module, index, kernel->key);
			counts->first_stub = counts->first_stub ? counts->first_stub : kernel->name;
			continue;
		}
		sdc_json_string(
			&command->json, item, "real_on", sdc_target_name(real->target).text);
		if (counts->partial++ < MAX_TRAP_WARNINGS)
			sdc_warn(&command->report, SIDECAR_CONTRACT_VIOLATED, module->file,
				"the kernel %.600s only traps in %s, and has a real body in "
				"%s" SDC_FIX "do not launch it on the former",
				kernel->name, target.text, sdc_target_name(real->target).text);
	}
}

void sdc_inspect_traps(struct sdc_inspection *inspection)
{
	const struct sdc_code *code = &inspection->binaries.code;
	struct sdc_command *command = inspection->command;
	struct trap_counts counts = { .list = sdc_json_array(
					      &command->json, command->json.root, "trap_kernels") };
	struct sdc_targets unknown = { 0 };

	for (size_t m = 0; m < code->count; m++) {
		for (size_t i = 0; i < code->modules[m].image_count; i++) {
			add_traps(inspection, &code->modules[m], i, &counts);
			if (code->modules[m].images[i].traps_unknown)
				sdc_targets_add(&unknown, code->modules[m].images[i].target);
		}
	}
	sdc_json_integer(&command->json, command->json.root, "trap_stubs", counts.stubs);
	if (counts.partial > MAX_TRAP_WARNINGS)
		sdc_note(&command->report, NULL,
			"and %zu more of those" SDC_FIX "--json lists them all",
			counts.partial - MAX_TRAP_WARNINGS);
	if (counts.stubs)
		sdc_print_line(command, "kernels that trap on every target: %zu, such as %.200s",
			counts.stubs, counts.first_stub);
	if (unknown.count)
		sdc_warn(&command->report, SIDECAR_UNREADABLE_INPUT, inspection->path,
			"not checked for traps: sidecar cannot read the instructions of %s",
			sdc_targets_list(&unknown).text);
}
