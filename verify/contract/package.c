#include "verify/contract/package.h"

#include <stdlib.h>
#include <string.h>

#include "registry/fields.h"

/* What was read of the package's own libraries. */
struct own_libraries {
	struct sdc_symbols *exports;
	size_t count;
	struct sdc_text paths; /* for messages */
	const char *unseen; /* a library that was not found, or NULL */
};

bool sdc_is_library_name(const char *name, const char *library)
{
	const char *rest = sdc_starts_with(name, library) ? name + strlen(library) : NULL;

	return rest && (!*rest || (*rest == '.' && sdc_made_of(rest, "." SDC_DIGITS)));
}

const struct sidecar_record *sdc_library_row(const struct sdc_registry *registry, const char *path)
{
	const struct sidecar_record *similar = NULL;
	const char *file = sdc_base_name(path);

	for (size_t i = 0; i < registry->count; i++) {
		const struct sidecar_record *row = &registry->records[i];
		const char *name = sdc_base_name(row->name);

		if (!sdc_row_is_own(row))
			continue;
		if (strcmp(name, file) == 0)
			return row;
		if (sdc_is_library_name(name, file) || sdc_is_library_name(file, name))
			similar = row;
	}
	return similar;
}

bool sdc_contract_read_exports(
	const char *path, struct sdc_symbols *exports, struct sdc_report *report)
{
	uint64_t size;
	int fd = -1, error;

	if (sdc_open_input(path, &fd, &size, report) != SIDECAR_OK)
		return false;
	error = sdc_symbols_read(fd, exports);
	sdc_os_close(&fd);
	if (error)
		(void)sdc_fail_errno(report, error, path, "read its symbols");
	else if (!exports->readable)
		(void)sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"its dynamic symbol table is absent or damaged" SDC_FIX
			"give the shared library that the script built");
	return !error && exports->readable;
}

void sdc_contract_check_pin(const struct sdc_registry *registry, const char *registry_path,
	const char *name, const char *path, struct sdc_report *report)
{
	const struct sidecar_record *pin =
		sdc_registry_row(registry, SIDECAR_ROW_PIN_LIBRARY, name);
	struct sdc_sha256 hash;
	struct sdc_digest digest;
	uint64_t size;
	int fd = -1, error;

	if (!pin || sdc_open_input(path, &fd, &size, report) != SIDECAR_OK)
		return;
	sdc_sha256_start(&hash);
	error = sdc_sha256_add_file(&hash, fd, 0, size);
	digest = sdc_sha256_end(&hash);
	sdc_os_close(&fd);
	if (error)
		sdc_fail_errno(report, error, path, "read it");
	else if (strcasecmp(sdc_hex(&digest).text, sdc_row_sha256(pin)) != 0)
		sdc_contract_error(report, path,
			"has the SHA-256 %s, but %s pins %s" SDC_FIX
			"give the staged library, or run `sidecar pin`",
			sdc_hex(&digest).text, registry_path, sdc_row_sha256(pin));
}

static bool find_library(const struct sdc_contract_request *request,
	const struct sdc_registry *registry, const struct sidecar_record *row,
	char path[SDC_PATH_MAX])
{
	for (size_t i = 0; i < request->library_count; i++) {
		if (sdc_library_row(registry, request->libraries[i]) == row)
			return snprintf(path, SDC_PATH_MAX, "%s", request->libraries[i]) <
				SDC_PATH_MAX;
	}
	for (size_t i = 0; i < request->library_count; i++) {
		const char *given = request->libraries[i];
		int folder = (int)(sdc_base_name(given) - given);

		if (snprintf(path, SDC_PATH_MAX, "%.*s%s", folder, given, row->name) <
				SDC_PATH_MAX &&
			sdc_os_access(path) == 0)
			return true;
	}
	return false;
}

static bool add_library(struct own_libraries *own, const char *path, struct sdc_report *report)
{
	struct sdc_symbols *exports = sdc_grow(own->exports, own->count, sizeof(*exports));

	own->exports = exports ? exports : own->exports;
	sdc_text_printf(&own->paths, "%s%s", own->count ? ", " : "", path);
	if (!exports || own->paths.failed) {
		(void)sdc_fail_memory(report);
		return false;
	}
	exports[own->count] = (struct sdc_symbols){ .readable = false };
	return sdc_contract_read_exports(path, &exports[own->count++], report);
}

static void check_symbol(const struct own_libraries *own, const char *name,
	const char *registry_path, struct sdc_report *report)
{
	for (size_t i = 0; i < own->count; i++) {
		if (sdc_names_have(&own->exports[i].functions, name) ||
			sdc_names_have(&own->exports[i].objects, name))
			return;
	}
	if (own->unseen)
		sdc_contract_warning(report, registry_path,
			"cannot confirm that a library exports %s, since %s was not seen" SDC_FIX
			"give it with --library",
			name, own->unseen);
	else if (own->count == 1)
		sdc_contract_error(report, own->paths.data,
			"does not export %s, which %s declares" SDC_FIX
			"export it, or drop the row",
			name, registry_path);
	else
		sdc_contract_error(report, registry_path,
			"declares %s, but none of its libraries (%.400s) exports it" SDC_FIX
			"export it, or drop the row",
			name, own->paths.data);
}

void sdc_contract_check_symbols(const struct sdc_contract_request *request,
	const struct sdc_registry *registry, struct sdc_report *report)
{
	struct own_libraries own = { 0 };
	char path[SDC_PATH_MAX];
	bool readable = true;
	const char *name;

	SDC_EACH_ROW (row, registry, SIDECAR_ROW_LIBRARY) {
		if (!find_library(request, registry, row, path))
			own.unseen = row->name;
		else if (!add_library(&own, path, report))
			readable = false;
	}
	for (size_t i = 0; readable && own.count > 0 && i < registry->count; i++) {
		for (size_t n = 0; (name = sdc_row_export(registry, &registry->records[i], n)); n++)
			check_symbol(&own, name, request->registry->path, report);
	}
	for (size_t i = 0; i < own.count; i++)
		sdc_symbols_free(&own.exports[i]);
	free(own.exports);
	sdc_text_free(&own.paths);
}
