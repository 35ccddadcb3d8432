#include "verify/audit/link_map.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "registry/system.h"

/* A longer chain of outside libraries is refused by the loader. Here its end stays unseen. */
#define MAX_DEPTH 32

static struct sdc_linked *find_need(
	struct sdc_link_map *map, const struct sdc_requester *requester, const char *name);

static void fail_memory(struct sdc_link_map *map)
{
	if (map->status == SIDECAR_OK)
		map->status = sdc_fail_memory(map->report);
}

static bool append(struct sdc_linked ***list, size_t *count, struct sdc_linked *library)
{
	struct sdc_linked **grown = sdc_grow(*list, *count, sizeof(struct sdc_linked *));

	if (!grown)
		return false;
	*list = grown;
	grown[(*count)++] = library;
	return true;
}

static struct sdc_linked *add_library(struct sdc_link_map *map, const char *name)
{
	struct sdc_linked *library = calloc(1, sizeof(*library));

	if (library)
		library->name = strdup(name);
	if (library && library->name && append(&map->libraries, &map->count, library))
		return library;
	if (library)
		free(library->name);
	free(library);
	fail_memory(map);
	return NULL;
}

/* Returns false, and leaves @library empty, if the file is damaged or for another CPU. */
static bool read_tables(struct sdc_link_map *map, struct sdc_linked *library, int fd, uint64_t size)
{
	int error = sdc_dynamic_read_any(fd, size, &library->dynamic);

	if (!error && !map->machine)
		map->machine = library->dynamic.machine;
	if (!error && library->dynamic.machine != map->machine)
		error = ENOEXEC;
	if (!error)
		error = sdc_dynsym_read_unsorted(fd, size, &library->symbols);
	if (!error) {
		sdc_dynsym_sort(&library->symbols);
		library->needs =
			calloc(library->dynamic.need_count + 1, sizeof(struct sdc_linked *));
		error = library->needs ? 0 : ENOMEM;
	}
	if (!error)
		return true;
	if (error != ENOEXEC && error != EBADMSG && map->status == SIDECAR_OK)
		map->status = sdc_fail_errno(map->report, error, library->name, "read its symbols");
	sdc_dynamic_free(&library->dynamic);
	sdc_dynsym_free(&library->symbols);
	return false;
}

static bool read_path(struct sdc_link_map *map, struct sdc_linked *library, const char *path)
{
	struct sdc_file_info info;
	int fd = -1, error = sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info);
	bool found = !error && read_tables(map, library, fd, info.size);

	if (error == ENOMEM || error == EMFILE || error == ENFILE || error == EIO)
		map->status = sdc_fail_errno(map->report, error, path, "read it");
	sdc_os_close(&fd);
	if (found)
		library->path = strdup(path);
	if (found && !library->path)
		fail_memory(map);
	return library->path;
}

/* Looks where distributions keep their own libraries, and those of their cross compilers. */
static bool read_system_copy(struct sdc_link_map *map, struct sdc_linked *library)
{
	static const char *const folders[][2] = { { "/lib/", "-linux-gnu" },
		{ "/usr/lib/", "-linux-gnu" }, { "/lib64" }, { "/usr/lib64" }, { "/lib" },
		{ "/usr/lib" }, { "/usr/", "-linux-gnu/lib" } };
	const char *platform = sdc_platform_of_machine(map->machine);
	char path[SDC_PATH_MAX];

	for (size_t i = 0; platform && map->status == SIDECAR_OK && i < ARRAY_LEN(folders); i++) {
		const char *after_cpu = folders[i][1];

		if (snprintf(path, sizeof(path), "%s%s%s/%s", folders[i][0],
			    after_cpu ? platform + strlen("linux-") : "",
			    after_cpu ? after_cpu : "", library->name) < SDC_PATH_MAX &&
			read_path(map, library, path))
			return true;
	}
	return false;
}

static bool is_provided(const struct sdc_search_places *places, const char *path)
{
	char folder[SDC_PATH_MAX];

	sdc_parent_path(folder, path);
	for (size_t i = 0; i < places->provided_count; i++) {
		if (sdc_os_is_same_file(places->provided[i], path) ||
			sdc_os_is_same_file(places->provided[i], folder))
			return true;
	}
	return false;
}

/* This machine's driver says nothing of a user's, so it is read only if --provide names it. */
static enum sdc_linked_origin read_outside(
	struct sdc_link_map *map, const struct sdc_requester *requester, struct sdc_linked *library)
{
	const char *name = library->name;
	char path[SDC_PATH_MAX];
	bool found = !sdc_is_c_library(name) && sdc_search(map->places, requester, name, path);

	if (sdc_is_driver_library(name))
		return found && is_provided(map->places, path) && read_path(map, library, path)
			? SDC_LINKED_SUPPLIED
			: SDC_LINKED_UNSEEN;
	if (found && read_path(map, library, path))
		return sdc_is_base_library(name) ? SDC_LINKED_SYSTEM : SDC_LINKED_SUPPLIED;
	return !strchr(name, '/') && read_system_copy(map, library) ? SDC_LINKED_SYSTEM
								    : SDC_LINKED_UNSEEN;
}

static void find_needs(
	struct sdc_link_map *map, struct sdc_linked *library, const struct sdc_requester *requester)
{
	for (size_t i = 0; i < library->dynamic.need_count; i++)
		library->needs[i] = find_need(map, requester, library->dynamic.needs[i]);
}

static void find_outside_needs(
	struct sdc_link_map *map, struct sdc_linked *library, const struct sdc_requester *parent)
{
	char folder[SDC_PATH_MAX];

	if (!library->path)
		return;
	sdc_parent_path(folder, library->path);
	find_needs(
		map, library, &(struct sdc_requester){ parent, &library->dynamic, folder, false });
}

static struct sdc_linked *find_need(
	struct sdc_link_map *map, const struct sdc_requester *requester, const char *name)
{
	const struct sdc_file *file = sdc_registry_library(map->registry, name);
	struct sdc_linked *library;
	size_t depth = 0;

	if (map->status != SIDECAR_OK)
		return NULL;
	if (file)
		return map->libraries[file->order];
	for (size_t i = map->registry->library_count; i < map->count; i++) {
		if (strcmp(map->libraries[i]->name, name) == 0)
			return map->libraries[i];
	}
	for (const struct sdc_requester *link = requester; link; link = link->parent)
		depth++;
	library = add_library(map, name);
	if (library && depth <= MAX_DEPTH) {
		library->origin = read_outside(map, requester, library);
		find_outside_needs(map, library, requester);
	}
	return library;
}

/* As in the loader, the SIDECAR_NEEDS libraries are looked for on behalf of an own library. */
static void find_package_needs(struct sdc_link_map *map, const struct sdc_file *file)
{
	struct sdc_linked *library = map->libraries[file->order];
	const char *package = map->places->package;
	char path[SDC_PATH_MAX], folder[SDC_PATH_MAX];
	bool placed = package &&
		snprintf(path, sizeof(path), "%s/%s", package, file->name) < SDC_PATH_MAX;
	const struct sdc_requester requester = { NULL, &library->dynamic, placed ? folder : NULL,
		true };

	if (placed)
		sdc_parent_path(folder, path);
	find_needs(map, library, &requester);
	if (!file->own)
		return;
	SDC_EACH_ROW (row, map->registry, SIDECAR_ROW_NEEDS)
		find_need(map, &requester, row->name);
}

void sdc_link_map_read(struct sdc_link_map *map, const struct sdc_copies *copies,
	const struct sdc_search_places *places, struct sdc_report *report)
{
	const struct sdc_registry *registry = copies->registry;

	*map = (struct sdc_link_map){ registry, places, .report = report };
	for (size_t i = 0; map->status == SIDECAR_OK && i < registry->library_count; i++) {
		const struct sdc_file *file = registry->libraries[i];
		struct sdc_linked *library = add_library(map, file->name);

		if (library && read_tables(map, library, copies->libraries[i], file->size))
			library->origin = SDC_LINKED_PACKAGE;
	}
	for (size_t i = 0; map->status == SIDECAR_OK && i < registry->library_count; i++)
		find_package_needs(map, registry->libraries[i]);
}

struct sdc_linked *sdc_link_map_get(struct sdc_link_map *map, const char *name)
{
	return find_need(map, NULL, name);
}

static void add_to_scope(struct sdc_link_map *map, struct sdc_linked *library)
{
	if (!library || sdc_link_map_in_scope(map, library))
		return;
	library->scope_number = map->scope_number;
	if (!append(&map->scope, &map->scope_count, library))
		fail_memory(map);
}

static void start_scope(struct sdc_link_map *map, struct sdc_linked *first)
{
	free(map->scope);
	map->scope = NULL;
	map->scope_count = 0;
	map->scope_number++;
	add_to_scope(map, first);
}

static void add_dependencies_to_scope(struct sdc_link_map *map)
{
	for (size_t i = 0; i < map->scope_count; i++) {
		const struct sdc_linked *library = map->scope[i];

		for (size_t n = 0; n < library->dynamic.need_count; n++)
			add_to_scope(map, library->needs[n]);
	}
}

void sdc_link_map_scope(struct sdc_link_map *map, struct sdc_linked *library)
{
	/* libsidecar links to these, so every host has them, as does the probe. */
	static const char *const always[] = { "libc.so.6", "libpthread.so.0", "libdl.so.2" };

	start_scope(map, library);
	for (size_t i = 0; i < ARRAY_LEN(always); i++)
		add_to_scope(map, sdc_link_map_get(map, always[i]));
	SDC_EACH_ROW (row, map->registry, SIDECAR_ROW_NEEDS) {
		if (!sdc_registry_library(map->registry, row->name))
			add_to_scope(map, sdc_link_map_get(map, row->name));
	}
	add_dependencies_to_scope(map);
}

void sdc_link_map_add_package(struct sdc_link_map *map)
{
	for (size_t i = 0; i < map->registry->library_count; i++)
		add_to_scope(map, map->libraries[i]);
}

void sdc_link_map_host_scope(struct sdc_link_map *map)
{
	struct sdc_linked *host = map->places->host ? add_library(map, map->places->host) : NULL;

	if (host && read_path(map, host, host->name)) {
		host->origin = SDC_LINKED_SUPPLIED;
		find_outside_needs(map, host, NULL);
	}
	start_scope(map, host);
	add_dependencies_to_scope(map);
}

const struct sdc_linked *sdc_link_map_bind(
	const struct sdc_link_map *map, const struct sdc_symbol *reference)
{
	for (size_t i = 0; i < map->scope_count; i++) {
		if (sdc_dynsym_bind(&map->scope[i]->symbols, reference))
			return map->scope[i];
	}
	return NULL;
}

void sdc_link_map_free(struct sdc_link_map *map)
{
	for (size_t i = 0; i < map->count; i++) {
		struct sdc_linked *library = map->libraries[i];

		sdc_dynamic_free(&library->dynamic);
		sdc_dynsym_free(&library->symbols);
		free(library->needs);
		free(library->path);
		free(library->name);
		free(library);
	}
	free(map->libraries);
	free(map->scope);
	*map = (struct sdc_link_map){ 0 };
}
