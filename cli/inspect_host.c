/* `sidecar inspect`: the CPU code's dependencies and exports, and what may differ in a rebuild. */
#include "cli/inspect.h"

#include <stdio.h>
#include <string.h>

#include "registry/names.h"
#include "registry/system.h"

#define MAX_SHOWN 12

/* A list of names that goes both into the JSON and, cut short, onto one line. */
struct name_list {
	struct sdc_command *command;
	const char *key;
	cJSON *items;
	struct sdc_text line;
	size_t count;
};

static struct name_list list_begin(struct sdc_command *command, const char *key)
{
	return (struct name_list){ command, key,
		.items = sdc_json_array(&command->json, command->json.root, key) };
}

static void list_add(struct name_list *list, const char *name)
{
	sdc_command_add_text(list->command, list->items, NULL, name);
	if (list->count++ < MAX_SHOWN)
		sdc_text_printf(&list->line, " %.200s", name[0] ? name : "\"\"");
}

static void list_add_once(struct name_list *list, const char *name)
{
	for (const cJSON *item = list->items ? list->items->child : NULL; item; item = item->next) {
		if (strcmp(item->valuestring, name) == 0)
			return;
	}
	list_add(list, name);
}

static void list_end(struct name_list *list)
{
	if (list->count > MAX_SHOWN)
		sdc_text_printf(&list->line, " and %zu more", list->count - MAX_SHOWN);
	list->command->json.failed |= list->line.failed;
	if (list->count > 0 && !list->line.failed)
		sdc_print_line(list->command, "%s:%s", list->key, list->line.data);
	sdc_text_free(&list->line);
}

static bool is_bundled(const struct sdc_binaries *binaries, const char *soname)
{
	for (size_t f = 0; f < binaries->count; f++) {
		const struct sdc_binary_info *file = &binaries->files[f];
		const char *own = file->dynamic.soname;

		if ((own && strcmp(own, soname) == 0) ||
			(file->dynamic.machine && sdc_name_match(file->name, own, soname)))
			return true;
	}
	return false;
}

static void add_search_path(struct name_list *list, const char *path)
{
	for (bool more = path && path[0]; more;) {
		size_t length = strcspn(path, ":");
		char entry[SDC_PATH_MAX];

		snprintf(entry, sizeof(entry), "%.*s", (int)length, path);
		list_add_once(list, entry);
		more = path[length] == ':';
		path += length + 1;
	}
}

static void show_linking(struct sdc_command *command, const struct sdc_binaries *binaries)
{
	struct name_list needs = list_begin(command, "needs"),
			 bundled = list_begin(command, "bundled");
	struct name_list runpath = list_begin(command, "runpath"),
			 exports = list_begin(command, "exports");

	for (size_t f = 0; f < binaries->count; f++) {
		const struct sdc_binary_info *facts = &binaries->files[f];

		for (size_t i = 0; i < facts->dynamic.need_count; i++) {
			if (!is_bundled(binaries, facts->dynamic.needs[i]))
				list_add_once(&needs, facts->dynamic.needs[i]);
		}
		add_search_path(&runpath, facts->dynamic.runpath);
		add_search_path(&runpath, facts->dynamic.rpath);
		if (!(facts->wanted & SDC_WANT_CODE)) {
			list_add(&bundled, facts->name);
			continue;
		}
		for (size_t i = 0; i < facts->symbols.functions.count; i++)
			list_add(&exports, facts->symbols.functions.names[i]);
		for (size_t i = 0; i < facts->symbols.objects.count; i++)
			list_add(&exports, facts->symbols.objects.names[i]);
	}
	list_end(&needs);
	list_end(&bundled);
	list_end(&runpath);
	list_end(&exports);
}

static void show_versions(struct sdc_command *command, const struct sdc_binaries *binaries)
{
	static const char *const families[] = { "GLIBC", "GLIBCXX", "CXXABI" };
	cJSON *floors = sdc_json_object(&command->json, command->json.root, "floors");
	unsigned built = sdc_code_toolkit(&binaries->code, NULL),
		 linked = sdc_binaries_linked_cuda(binaries);
	char version[32];

	for (size_t i = 0; i < ARRAY_LEN(families); i++) {
		const char *number = sdc_binaries_required_version(binaries, families[i]);

		if (!number)
			continue;
		sdc_command_add_text(command, floors, families[i], number);
		sdc_print_line(command, "%s: %s or later", families[i], number);
	}
	if (!built && !linked)
		return;
	if (built / 1000 >= linked / 1000)
		snprintf(version, sizeof(version), "%u.%u", SDC_CUDA_PARTS(built));
	else
		snprintf(version, sizeof(version), "%u", linked / 1000);
	sdc_json_string(&command->json, command->json.root, "cuda", version);
	sdc_print_line(command, "CUDA: %s", version);
}

static void show_rebuild_risk(struct sdc_command *command, cJSON *list, const char *file,
	const char *kind, const struct sdc_build_leak *leak, const char *fix)
{
	cJSON *item;

	if (leak->count == 0)
		return;
	item = sdc_json_object(&command->json, list, NULL);
	sdc_command_add_text(command, item, "file", file);
	sdc_json_string(&command->json, item, "kind", kind);
	sdc_json_integer(&command->json, item, "count", leak->count);
	sdc_command_add_text(command, item, "example", leak->example);
	sdc_note(&command->report, file,
		"a rebuild may give other bytes: it holds %s (%s, %zu in all)" SDC_FIX "%s",
		leak->example, kind, leak->count, fix);
}

static void show_rebuild_risks(struct sdc_command *command, const struct sdc_binaries *binaries)
{
	static const char *const words[SDC_LEAK_KINDS][2] = {
		[SDC_LEAK_TEMPORARY] = { "temporary-name",
			"strip it, or compile with nvcc -c --objdir-as-tempdir" },
		[SDC_LEAK_PATH] = { "build-path",
			"compile with relative paths and -ffile-prefix-map, or always in the same "
			"folder" },
		[SDC_LEAK_ANONYMOUS] = { "anonymous-namespace",
			"name the namespace, or always build in the same folder" },
	};
	cJSON *list = sdc_json_array(&command->json, command->json.root, "rebuild");

	for (size_t f = 0; f < binaries->count; f++) {
		const struct sdc_binary_info *facts = &binaries->files[f];
		struct sdc_build_leak lines = { 0, "device line tables" };

		for (size_t kind = 0; kind < SDC_LEAK_KINDS; kind++)
			show_rebuild_risk(command, list, facts->name, words[kind][0],
				&facts->leaks[kind], words[kind][1]);
		for (size_t m = 0; m < binaries->code.count; m++) {
			const struct sdc_module *module = &binaries->code.modules[m];

			for (size_t i = 0; module->file == facts->name && i < module->image_count;
				i++)
				lines.count += module->images[i].line_info;
		}
		show_rebuild_risk(command, list, facts->name, "line-info", &lines,
			"compile without -lineinfo and -G");
	}
}

static void show_registry(struct sdc_command *command, const struct sdc_registry *registry)
{
	struct name_list needs = list_begin(command, "needs"),
			 bundled = list_begin(command, "bundled"),
			 exports = list_begin(command, "exports");

	SDC_EACH_ROW (row, registry, SIDECAR_ROW_NEEDS)
		list_add_once(&needs, row->name);
	for (size_t i = 0; i < registry->library_count; i++) {
		if (!registry->libraries[i]->own)
			list_add(&bundled, registry->libraries[i]->name);
	}
	for (size_t r = 0; r < registry->count; r++) {
		for (size_t i = 0; sdc_row_symbol(&registry->records[r], i); i++)
			list_add_once(&exports, sdc_row_symbol(&registry->records[r], i));
	}
	sdc_json_string(&command->json, command->json.root, "platform", registry->platform);
	list_end(&needs);
	list_end(&bundled);
	list_end(&exports);
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_WAIVE)
		sdc_note(&command->report, NULL, "the rule \"%s\" is waived for %s: %s",
			sdc_row_waived_rule(row), sdc_row_waived_name(row),
			sdc_row_waiver_reason(row));
	sdc_print_summary(command, "it pins %zu file%s for %s", registry->file_count,
		sdc_plural(registry->file_count), registry->platform);
}

void sdc_inspect_host(struct sdc_inspection *inspection)
{
	const struct sdc_binaries *binaries = &inspection->binaries;
	struct sdc_command *command = inspection->command;

	if (inspection->registry) {
		show_registry(command, inspection->registry);
		return;
	}
	for (size_t f = 0; f < binaries->count; f++) {
		const char *platform = sdc_platform_of_machine(binaries->files[f].dynamic.machine);

		if (platform) {
			sdc_json_string(&command->json, command->json.root, "platform", platform);
			sdc_print_line(command, "platform: %s", platform);
			break;
		}
	}
	show_linking(command, binaries);
	show_versions(command, binaries);
	show_rebuild_risks(command, binaries);
}
