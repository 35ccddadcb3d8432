/* Generates the C source of a new registry from the files in the stage. */
#include "pack/init.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/tools/output.h"
#include "pack/stage.h"
#include "pack/stub.h"
#include "registry/system.h"
#include "runtime/directory.h"
#include "verify/audit/audit.h"
#include "verify/audit/binaries.h"

struct registry_draft {
	const struct sdc_init_request *request;
	struct sdc_report *report;
	struct sdc_stage stage;
	const struct sdc_staged_file **own; /* the staged file for each of request->libraries */
	struct sdc_binaries survey;
	struct sdc_text text;
	char **rows; /* a sorted copy of the rows in @text, to find duplicates */
	size_t row_count;
	struct sdc_smoke_stub stub;
	char smoke[SIDECAR_TEXT_SIZE - sizeof("_reference") + 1]; /* the test's name, once known */
};

/* Takes ownership of @row and returns true, unless it is a duplicate or memory runs out. */
static bool insert_row(struct registry_draft *draft, char *row)
{
	size_t low = 0, high = draft->row_count;
	char **rows;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		int order = strcmp(draft->rows[middle], row);

		if (order == 0)
			return false;
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}
	rows = sdc_grow(draft->rows, draft->row_count, sizeof(*rows));
	if (!rows) {
		draft->text.failed = true;
		return false;
	}
	memmove(rows + low + 1, rows + low, (draft->row_count - low) * sizeof(*rows));
	rows[low] = row;
	draft->rows = rows;
	draft->row_count++;
	return true;
}

/* Adds the row MACRO("first", "second"), unless it is a duplicate. @second may be NULL. */
static void add_row_with_arguments(
	struct registry_draft *draft, const char *macro, const char *first, const char *second)
{
	struct sdc_text row = { 0 };

	sdc_text_printf(&row, "\t%s(", macro);
	sdc_text_c_string(&row, first);
	if (second) {
		sdc_text_printf(&row, ", ");
		sdc_text_c_string(&row, second);
	}
	sdc_text_printf(&row, "),\n");
	draft->text.failed |= row.failed;
	if (!row.failed && insert_row(draft, row.data))
		sdc_text_append(&draft->text, row.data, row.length);
	else
		sdc_text_free(&row);
}

static void add_row(struct registry_draft *draft, const char *macro, const char *value)
{
	add_row_with_arguments(draft, macro, value, NULL);
}

static void make_identifier(char *text)
{
	for (; *text; text++) {
		if (!strchr(SDC_LETTERS SDC_DIGITS, *text))
			*text = '_';
	}
}

/* @given is a name in the stage, or any path that leads to a staged file. */
static enum sidecar_status find_own_library(
	struct registry_draft *draft, const char *given, const struct sdc_staged_file **own)
{
	const struct sdc_staged_file *file = sdc_stage_find(&draft->stage, given);
	char path[SDC_PATH_MAX];

	for (size_t i = 0; !file && i < draft->stage.count; i++) {
		if (snprintf(path, sizeof(path), "%s/%s", draft->stage.path,
			    draft->stage.files[i].name) < SDC_PATH_MAX &&
			sdc_os_is_same_file(given, path))
			file = &draft->stage.files[i];
	}
	if (!file)
		return sdc_fail(draft->report, SIDECAR_PACKAGE_INCOMPLETE, given,
			"is not in %s" SDC_FIX "copy it there, or name another folder with --stage",
			draft->stage.path);
	*own = file->same_as ? file->same_as : file;
	return SIDECAR_OK;
}

static const char *choose_platform(const struct registry_draft *draft)
{
	if (draft->request->platform)
		return draft->request->platform;
	for (size_t i = 0; i < draft->stage.count; i++) {
		const struct sdc_staged_file *file = &draft->stage.files[i];

		if (file->elf_error == 0 && sdc_platform_of_machine(file->dynamic.machine))
			return sdc_platform_of_machine(file->dynamic.machine);
	}
	return sdc_this_platform();
}

static void add_heading(struct registry_draft *draft, const char *symbol)
{
	const struct sdc_init_request *request = draft->request;
	const char *parts[] = { request->name, request->version, choose_platform(draft),
		request->variant };

	sdc_text_printf(&draft->text,
		"/* Compile this into the host. After the stage changes, run `sidecar pin`. */\n"
		"#include <sidecar_registry.h>\n\n"
		"SIDECAR_REGISTRY(%s) = {\n\tSIDECAR_PACKAGE(",
		symbol);
	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		sdc_text_c_string(&draft->text, parts[i]);
		sdc_text_printf(&draft->text, i + 1 < ARRAY_LEN(parts) ? ", " : "),\n");
	}
}

static enum sidecar_status inspect_stage(struct registry_draft *draft)
{
	const struct sdc_init_request *request = draft->request;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < request->library_count; i++)
		status = find_own_library(draft, request->libraries[i], &draft->own[i]);
	for (size_t i = 0; status == SIDECAR_OK && i < draft->stage.count; i++) {
		const struct sdc_staged_file *file = &draft->stage.files[i];
		struct sdc_code_input input = { file->name, -1, file->size, SDC_READ_KERNELS,
			request->pin.threads };
		bool own = sdc_is_code_name(file->name);

		for (size_t n = 0; n < request->library_count; n++)
			own = own || draft->own[n] == file;
		if (!own && !sdc_staged_is_library(file))
			continue;
		status = sdc_stage_open(&draft->stage, file, &input.fd, draft->report);
		if (status == SIDECAR_OK)
			status = sdc_binaries_add(
				&draft->survey, &input, own ? SDC_WANT_CODE : 0, draft->report);
		sdc_os_close(&input.fd);
	}
	return status;
}

/* Declares every target that was built. The audit then reports what is missing or traps on any. */
static void add_targets(struct registry_draft *draft)
{
	struct sdc_targets found = sdc_code_targets(&draft->survey.code);

	if (found.count > 0)
		add_row(draft, "SIDECAR_CUDA", sdc_targets_list(&found).text);
}

/* For a package whose own libraries have no kernels: lists the bundled libraries' targets. */
static enum sidecar_status add_bundled_targets(struct registry_draft *draft)
{
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_code code = { 0 };
	struct sdc_targets found;

	for (size_t i = 0; status == SIDECAR_OK && i < draft->stage.count; i++) {
		const struct sdc_staged_file *file = &draft->stage.files[i];
		struct sdc_code_input input = { file->name, -1, file->size, SDC_READ_KERNELS,
			draft->request->pin.threads };

		if (!sdc_staged_is_library(file))
			continue;
		status = sdc_stage_open(&draft->stage, file, &input.fd, draft->report);
		if (status == SIDECAR_OK)
			status = sdc_code_read(&input, &code, draft->report);
		sdc_os_close(&input.fd);
	}
	found = sdc_code_targets(&code);
	if (found.count > 0) {
		add_row(draft, "SIDECAR_CUDA", sdc_targets_list(&found).text);
		sdc_note(draft->report, NULL,
			"the kernels are all in bundled libraries, so SIDECAR_CUDA lists their "
			"targets" SDC_FIX "keep those that you test");
	}
	sdc_code_free(&code);
	return status;
}

/*
 * Suggests SIDECAR_MAX_GLIBC and SIDECAR_MAX_CUDA with the versions that the stage needs. The rows
 * are commented out, because only the maintainer can decide to keep to those limits.
 */
static void suggest_version_limits(struct registry_draft *draft)
{
	const char *glibc = sdc_binaries_required_version(&draft->survey, "GLIBC");
	unsigned cuda = sdc_binaries_newest_cuda(&draft->survey);

	if (glibc && sdc_made_of(glibc, SDC_DIGITS "."))
		sdc_text_printf(&draft->text, "\t/* SIDECAR_MAX_GLIBC(\"2.%.*s\"), */\n",
			(int)strspn(glibc + MIN(strlen(glibc), 2), SDC_DIGITS),
			glibc + MIN(strlen(glibc), 2));
	if (cuda)
		sdc_text_printf(&draft->text, "\t/* SIDECAR_MAX_CUDA(%u), */\n", cuda / 1000);
}

/* Adds a row for the dependency @need of @file, unless the stage or every system has it. */
static void add_need(
	struct registry_draft *draft, const struct sdc_staged_file *file, const char *need)
{
	const struct sdc_staged_file *linked = sdc_stage_find_link(&draft->stage, need);

	if (strchr(need, '/') || sdc_is_base_library(need) || sdc_is_musl(need) ||
		sdc_stage_find_library(&draft->stage, need))
		return;
	if (linked) {
		add_row_with_arguments(draft, "SIDECAR_ALIAS", need, linked->name);
		return;
	}
	add_row(draft, "SIDECAR_NEEDS", need);
	sdc_note(draft->report, file->name,
		"needs %s, which is declared as the host's to supply" SDC_FIX
		"to bundle it, put it in the stage and remove its SIDECAR_NEEDS row",
		need);
}

static void add_needs(struct registry_draft *draft)
{
	for (size_t i = 0; i < draft->stage.count; i++) {
		const struct sdc_staged_file *file = &draft->stage.files[i];

		for (size_t n = 0; sdc_staged_is_library(file) && n < file->dynamic.need_count; n++)
			add_need(draft, file, file->dynamic.needs[n]);
	}
}

/* Finds the first pair of exports NAME and NAME_reference where NAME contains "smoke". */
static void find_smoke_test(struct registry_draft *draft, const struct sdc_names *exports)
{
	for (size_t i = 0; i < exports->count; i++) {
		const char *name = exports->names[i];
		size_t length = strlen(name);

		if (!strstr(name, "smoke") || draft->smoke[0] || length >= sizeof(draft->smoke))
			continue;
		for (size_t j = i + 1;
			j < exports->count && sdc_starts_with(exports->names[j], name); j++) {
			if (strcmp(exports->names[j] + length, "_reference") == 0)
				memcpy(draft->smoke, name, length + 1);
		}
	}
}

static bool is_smoke_function(const struct registry_draft *draft, const char *name)
{
	const char *rest = name + strlen(draft->smoke);

	return draft->smoke[0] && sdc_starts_with(name, draft->smoke) &&
		(!rest[0] || strcmp(rest, "_reference") == 0);
}

static void add_symbols(struct registry_draft *draft, const struct sdc_names *exports)
{
	find_smoke_test(draft, exports);
	for (size_t i = 0; i < exports->count; i++) {
		const char *name = exports->names[i];

		/* Names that begin with _ are mangled C++ names or come from the toolchain. */
		if (name[0] == '_' || is_smoke_function(draft, name) ||
			strlen(name) >= SIDECAR_NAME_SIZE ||
			!sdc_made_of(name, SDC_LETTERS SDC_DIGITS "_"))
			continue;
		if (sdc_ends_with(name, "abi_version"))
			sdc_text_printf(&draft->text,
				"\t/* SIDECAR_ABI(\"%s\", the number it returns), */\n", name);
		add_row(draft, "SIDECAR_SYMBOL", name);
	}
}

static enum sidecar_status add_stub(struct registry_draft *draft)
{
	const struct sdc_init_request *request = draft->request;
	bool native = sdc_platform_is_here(choose_platform(draft));
	enum sidecar_status status;

	snprintf(draft->smoke, sizeof(draft->smoke), "%s%.50s_smoke",
		strchr(SDC_DIGITS, request->name[0]) ? "package_" : "", request->name);
	make_identifier(draft->smoke);
	status = sdc_smoke_stub_make(&draft->stub, draft->smoke, request->pin.source->path,
		native ? request->pin.stage : NULL, draft->report);
	sdc_text_printf(&draft->text,
		draft->stub.library[0] ? "\tSIDECAR_LIBRARY(\"%s\"),\n"
				       : "\t/* SIDECAR_LIBRARY(\"%s\"), */\n",
		draft->stub.name);
	return status;
}

static enum sidecar_status add_libraries(struct registry_draft *draft)
{
	const struct sdc_init_request *request = draft->request;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; i < request->library_count; i++)
		add_row(draft, "SIDECAR_LIBRARY", draft->own[i]->name);
	add_needs(draft);
	suggest_version_limits(draft);
	for (size_t i = 0; i < request->library_count; i++) {
		for (size_t n = 0; n < draft->survey.count; n++) {
			if (strcmp(draft->survey.files[n].name, draft->own[i]->name) == 0)
				add_symbols(draft, &draft->survey.files[n].symbols.functions);
		}
	}
	if (!draft->smoke[0])
		status = add_stub(draft);
	sdc_text_printf(&draft->text, "\tSIDECAR_SMOKE(\"%s\", \"%s_reference\", 1e-4),\n",
		draft->smoke, draft->smoke);
	return status;
}

static enum sidecar_status write_draft(struct registry_draft *draft, const char *pins)
{
	const struct sdc_init_request *request = draft->request;
	const char *chosen = request->pin.source->symbol;
	enum sidecar_status status = SIDECAR_OK;
	char symbol[SIDECAR_NAME_SIZE];

	if (chosen)
		snprintf(symbol, sizeof(symbol), "%s", chosen);
	else
		snprintf(symbol, sizeof(symbol), "%s%s_%s",
			strchr(SDC_DIGITS, request->name[0]) ? "package_" : "", request->name,
			request->variant);
	make_identifier(symbol);
	add_heading(draft, symbol);
	if (request->cuda)
		add_row(draft, "SIDECAR_CUDA", request->cuda);
	else if (request->library_count > 0 && sdc_code_targets(&draft->survey.code).count == 0)
		status = add_bundled_targets(draft);
	else
		add_targets(draft);
	if (status == SIDECAR_OK && request->library_count > 0)
		status = add_libraries(draft);
	else if (status == SIDECAR_OK)
		sdc_note(draft->report, NULL,
			"without --library this is a package of files only: a host checks them and "
			"loads none");
	sdc_text_printf(&draft->text, "#include \"%s\"\n\tSIDECAR_END\n};\n", sdc_base_name(pins));
	if (status != SIDECAR_OK)
		return status;
	return sdc_replace_file(request->pin.source->path, &draft->text, draft->report);
}

static void pass_as_warning(void *report, enum sdc_level level, const struct sidecar_error *finding)
{
	sdc_report_pass(report, MIN(level, SDC_WARNING), finding);
}

/* Warns of each problem that would make `pack --release` fail, and returns their number. */
static size_t report_remaining_problems(
	const struct sdc_init_request *request, struct sdc_report *report)
{
	struct sdc_report audit_report = SDC_REPORT_INIT;
	struct sdc_directory stage = { .fd = -1 };
	struct sdc_loaded_registry loaded = { 0 };
	struct sdc_copies copies = sdc_directory_copies(&stage, &loaded.registry);

	audit_report.listener = pass_as_warning;
	audit_report.context = report;
	if (sdc_source_load(request->pin.source, &loaded, &audit_report) == SIDECAR_OK &&
		sdc_directory_open(&stage, &loaded.registry, request->pin.stage, NULL,
			request->pin.threads, &audit_report) == SIDECAR_OK &&
		sdc_directory_open_libraries(&stage, &copies, &audit_report) == SIDECAR_OK)
		sdc_audit(&copies, &(struct sdc_search_places){ .package = request->pin.stage },
			request->pin.threads, &audit_report);
	sdc_copies_free(&copies);
	sdc_directory_close(&stage);
	sdc_source_unload(&loaded);
	return audit_report.errors;
}

static enum sidecar_status check_paths(
	const char *source, const char *pins, struct sdc_report *report)
{
	const char *paths[] = { source, pins };
	struct sdc_file_info unused;

	for (size_t i = 0; i < ARRAY_LEN(paths); i++) {
		if (sdc_os_link_info(SDC_WORKING_FOLDER, paths[i], &unused) == 0)
			return sdc_fail(report, SIDECAR_USAGE, paths[i],
				"exists already" SDC_FIX "run `sidecar pin` to refresh a registry, "
				"or name a new one with --registry");
	}
	if (strpbrk(sdc_base_name(pins), "\"\\\n"))
		return sdc_fail(report, SIDECAR_USAGE, pins,
			"an #include cannot name this file" SDC_FIX "choose a plainer name");
	return SIDECAR_OK;
}

static void free_draft(struct registry_draft *draft)
{
	for (size_t i = 0; i < draft->row_count; i++)
		free(draft->rows[i]);
	free(draft->rows);
	sdc_text_free(&draft->text);
	sdc_binaries_free(&draft->survey);
	sdc_stage_free(&draft->stage);
	free(draft->own);
}

enum sidecar_status sdc_init(const struct sdc_init_request *request, struct sdc_init_result *result,
	struct sdc_report *report)
{
	struct registry_draft draft = { .request = request, .report = report };
	const struct sdc_source *source = request->pin.source;
	enum sidecar_status status;
	char pins[SDC_PATH_MAX];

	if (!sdc_is_source_path(source->path))
		return sdc_fail(report, SIDECAR_USAGE, source->path,
			"a new registry is C source" SDC_FIX
			"give --registry a name that ends in .c");
	draft.own = calloc(request->library_count + 1, sizeof(struct sdc_staged_file *));
	status = draft.own ? sdc_source_pins_path(source, pins, report) : sdc_fail_memory(report);
	if (status == SIDECAR_OK)
		status = check_paths(source->path, pins, report);
	if (status == SIDECAR_OK)
		status = sdc_stage_scan(request->pin.stage, &draft.stage, report);
	if (status == SIDECAR_OK)
		status = inspect_stage(&draft);
	if (status == SIDECAR_OK)
		status = write_draft(&draft, pins);
	if (status == SIDECAR_OK) {
		status = sdc_pin(&request->pin, &result->files, report);
		if (status != SIDECAR_OK)
			sdc_os_remove(SDC_WORKING_FOLDER, source->path);
	}
	if (status == SIDECAR_OK)
		result->left =
			report_remaining_problems(request, report) + (draft.stub.library[0] != 0);
	else
		sdc_smoke_stub_remove(&draft.stub);
	free_draft(&draft);
	return status;
}
