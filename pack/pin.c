/* Brings a registry's pins into line with the stage, or checks that they are. */
#include "pack/pin.h"

#include <stdlib.h>
#include <string.h>

#include "common/tools/output.h"
#include "pack/pins.h"
#include "registry/write/pin_rows.h"

#define PINS_LIMIT (1024 * MIB)

static enum sidecar_status tell(const struct sdc_pin_request *request, const char *how,
	const char *name, struct sdc_report *report)
{
	bool removed = strcmp(how, "removed") == 0;

	if (!request->check) {
		request->changed(request->context, how, name);
		return SIDECAR_OK;
	}
	return sdc_fail(report, removed ? SIDECAR_PACKAGE_INCOMPLETE : SIDECAR_INTEGRITY_FAILED,
		name,
		"has been %s since the stage was pinned" SDC_FIX
		"undo that, or run `sidecar pin` if it is meant",
		how);
}

/* The rows are checked for stray bytes, so equal fields mean equal memory. */
static bool is_same_row(const struct sidecar_record *a, const struct sidecar_record *b)
{
	return memcmp((const unsigned char *)a, (const unsigned char *)b, sizeof(*a)) == 0;
}

static enum sidecar_status compare(const struct sdc_pin_request *request,
	const struct sdc_registry *old, const struct sdc_registry *fresh, struct sdc_report *report)
{
	bool *seen = calloc(fresh->file_count, sizeof(*seen));
	enum sidecar_status status = SIDECAR_OK;

	if (!seen)
		return sdc_fail_memory(report);
	for (const struct sidecar_record *row = old->records; row->kind != SIDECAR_ROW_END; row++) {
		const struct sdc_file *file = sdc_registry_file(fresh, row->name);

		if (!sdc_row_is_pin(row))
			continue;
		if (!file || seen[file - fresh->files] || !is_same_row(row, file->row))
			status = sdc_worse(status,
				tell(request, file ? "changed" : "removed", row->name, report));
		if (file)
			seen[file - fresh->files] = true;
	}
	for (size_t i = 0; i < fresh->file_count; i++) {
		if (!seen[i] && sdc_row_is_pin(fresh->files[i].row))
			status = sdc_worse(
				status, tell(request, "added", fresh->files[i].name, report));
	}
	free(seen);
	return status;
}

/* Pins that the registry does not include would pin nothing. */
static enum sidecar_status check_included(const struct sdc_source *source, const char *path,
	const struct sdc_registry *fresh, struct sdc_report *report)
{
	struct sdc_digest expected = sdc_registry_digest(fresh), found;
	struct sdc_loaded again = { 0 };
	enum sidecar_status status = sdc_source_read(source, &again.records, report);
	struct sdc_report unheard = SDC_REPORT_INIT;
	bool same = false;

	if (status == SIDECAR_OK &&
		sdc_registry_parse(again.records, &again.registry, &unheard) == SIDECAR_OK) {
		found = sdc_registry_digest(&again.registry);
		same = sdc_digest_equal(&found, &expected);
	}
	sdc_source_unload(&again);
	if (status != SIDECAR_OK || same)
		return status;
	if (unheard.verdict.status == SIDECAR_OUT_OF_MEMORY)
		return sdc_fail_memory(report);
	return sdc_fail(report, SIDECAR_REGISTRY_INVALID, source->path,
		"does not take its pins from %s alone" SDC_FIX
		"put #include \"%s\" before SIDECAR_END, or name its pins file with --pins",
		path, sdc_base_name(path));
}

static enum sidecar_status write_pins(const struct sdc_source *source,
	const struct sdc_registry *fresh, struct sdc_report *report)
{
	struct sdc_text before = { 0 }, after = { 0 };
	char path[SDC_PATH_MAX];
	enum sidecar_status status = sdc_source_pins_path(source, path, report);
	bool existed = status == SIDECAR_OK && sdc_os_access(path) == 0, written = false;

	if (existed)
		status = sdc_read_file(path, PINS_LIMIT, &before, report);
	if (status == SIDECAR_OK && before.length > 0 && !strstr(before.data, "SIDECAR_PIN") &&
		!strstr(before.data, "sidecar pins"))
		status = sdc_fail(report, SIDECAR_USAGE, path,
			"is not a pins file, and would be overwritten" SDC_FIX
			"move it away, or name another with --pins");
	sdc_pins_write(fresh, &after);
	/* Pins that are right already keep their time, so that nothing is rebuilt. */
	if (status == SIDECAR_OK &&
		(!existed || after.failed || strcmp(before.data, after.data) != 0)) {
		status = sdc_replace_file(path, &after, report);
		written = status == SIDECAR_OK;
	}
	if (status == SIDECAR_OK)
		status = check_included(source, path, fresh, report);
	if (status != SIDECAR_OK && written && existed)
		sdc_replace_file(path, &before, report);
	else if (status != SIDECAR_OK && written)
		sdc_os_remove(SDC_WORKING_FOLDER, path);
	sdc_text_free(&after);
	sdc_text_free(&before);
	return status;
}

enum sidecar_status sdc_pin(
	const struct sdc_pin_request *request, size_t *files, struct sdc_report *report)
{
	struct sdc_loaded old = { 0 }, fresh = { 0 };
	struct sdc_stage stage = { 0 };
	enum sidecar_status status;

	if (!request->check && !sdc_is_source_path(request->source->path))
		return sdc_fail(report, SIDECAR_USAGE, request->source->path,
			"pins are written beside a registry's source" SDC_FIX
			"give --registry its .c file");
	status = sdc_source_read(request->source, &old.records, report);
	if (status == SIDECAR_OK)
		status = sdc_registry_parse_unpinned(old.records, &old.registry, report);
	if (status == SIDECAR_OK)
		status = sdc_stage_scan(request->stage, &stage, report);
	if (status == SIDECAR_OK)
		status = sdc_stage_hash(&stage, request->threads, report);
	if (status == SIDECAR_OK)
		status = sdc_pins_make(&old.registry, &stage, &fresh.records, report);
	if (status == SIDECAR_OK)
		status = sdc_registry_parse(fresh.records, &fresh.registry, report);
	if (status == SIDECAR_OK && !request->check)
		status = write_pins(request->source, &fresh.registry, report);
	if (status == SIDECAR_OK)
		status = compare(request, &old.registry, &fresh.registry, report);
	*files = fresh.registry.file_count;
	sdc_source_unload(&fresh);
	sdc_stage_free(&stage);
	sdc_source_unload(&old);
	return status;
}
