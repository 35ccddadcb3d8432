/* Finds rows, files, libraries and symbols in a parsed registry. */
#include "registry/registry.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "registry/names.h"

const struct sidecar_record *sdc_registry_next(const struct sdc_registry *registry,
	const struct sidecar_record *row, enum sidecar_row kind)
{
	for (row = row ? row + 1 : registry->records; row < registry->records + registry->count;
		row++) {
		if (row->kind == kind)
			return row;
	}
	return NULL;
}

const struct sidecar_record *sdc_registry_row(
	const struct sdc_registry *registry, enum sidecar_row kind, const char *name)
{
	SDC_EACH_ROW (row, registry, kind) {
		if (strcmp(row->name, name) == 0)
			return row;
	}
	return NULL;
}

int sdc_compare_files(const void *a, const void *b)
{
	return strcmp(((const struct sdc_file *)a)->name, ((const struct sdc_file *)b)->name);
}

const struct sdc_file *sdc_registry_file(const struct sdc_registry *registry, const char *name)
{
	struct sdc_file key = { .name = name };

	return bsearch(&key, registry->files, registry->file_count, sizeof(key), sdc_compare_files);
}

const struct sdc_file *sdc_registry_soname(const struct sdc_registry *registry, const char *soname)
{
	for (size_t i = 0; soname[0] && i < registry->library_count; i++) {
		if (strcmp(registry->libraries[i]->soname, soname) == 0)
			return registry->libraries[i];
	}
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_ALIAS) {
		const struct sdc_file *file = sdc_registry_file(registry, row->name);

		if (file && file->library && strcmp(sdc_row_alias(row), soname) == 0)
			return file;
	}
	return NULL;
}

const struct sdc_file *sdc_registry_library(const struct sdc_registry *registry, const char *name)
{
	const struct sdc_file *found = sdc_registry_soname(registry, name);
	enum sdc_name_match best = found ? SDC_MATCH_FILE_NAME : SDC_MATCH_NONE;

	for (size_t i = 0; best < SDC_MATCH_FILE_NAME && i < registry->library_count; i++) {
		const struct sdc_file *library = registry->libraries[i];
		enum sdc_name_match match = sdc_name_match(library->name, library->soname, name);

		if (match > best) {
			best = match;
			found = library;
		}
	}
	return found;
}

const char *sdc_library_name(const struct sdc_file *library)
{
	return library->soname[0] ? library->soname : sdc_base_name(library->name);
}

bool sdc_registry_is_host_symbol(const struct sdc_registry *registry, const char *symbol)
{
	for (size_t i = 0; i < registry->host_symbol_count; i++) {
		if (sdc_os_pattern_matches(registry->host_symbols[i], symbol))
			return true;
	}
	return false;
}

bool sdc_registry_has_symbol(const struct sdc_registry *registry, const char *symbol)
{
	return bsearch(&symbol, registry->symbols, registry->symbol_count, sizeof(symbol),
		sdc_compare_strings);
}

void sdc_registry_free(struct sdc_registry *registry)
{
	free(registry->host_symbols);
	free(registry->symbols);
	free(registry->operations);
	free(registry->libraries);
	free(registry->files);
	*registry = (struct sdc_registry){ 0 };
}
