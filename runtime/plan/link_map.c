#include "runtime/plan/link_map.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"

/* The end of a longer chain of external libraries stays unseen, and is left to the linker. */
#define MAX_DEPTH 32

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
	struct sdc_linked *library = malloc(sizeof(*library));

	if (library)
		*library =
			(struct sdc_linked){ strdup(name), .index = map->count, .user = map->user };
	if (library && library->name && append(&map->libraries, &map->count, library))
		return library;
	if (library)
		free(library->name);
	free(library);
	fail_memory(map);
	return NULL;
}

static bool read_tables(struct sdc_link_map *map, struct sdc_linked *library, int fd, uint64_t size,
	bool with_symbols)
{
	int error = library->needs ? 0 : sdc_dynamic_read_any(fd, size, &library->dynamic);

	if (!error && !map->machine)
		map->machine = library->dynamic.machine;
	if (!error && library->dynamic.machine != map->machine)
		error = ENOEXEC;
	if (!error && with_symbols)
		error = sdc_dynsym_read_unsorted(fd, size, &library->symbols);
	if (!error && with_symbols)
		sdc_dynsym_sort(&library->symbols);
	if (!error && !library->needs) {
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

bool sdc_linked_read(
	struct sdc_link_map *map, struct sdc_linked *library, const char *path, bool with_symbols)
{
	struct sdc_file_info info;
	int fd = -1, error = sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info);
	const bool found = !error && read_tables(map, library, fd, info.size, with_symbols);

	if (error == ENOMEM || error == EMFILE || error == ENFILE || error == EIO)
		map->status = sdc_fail_errno(map->report, error, path, "read it");
	sdc_os_close(&fd);
	if (found && !library->path)
		library->path = strdup(path);
	if (found && !library->path)
		fail_memory(map);
	return found && library->path;
}

static void find_needs(struct sdc_link_map *map, struct sdc_linked *library,
	const struct sdc_requester *requester);

static void find_external_needs(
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
	struct sdc_linked *library = NULL;
	size_t depth = 0;

	if (map->status != SIDECAR_OK)
		return NULL;
	if (file)
		return map->libraries[file->order];
	for (size_t i = map->registry->library_count; !library && i < map->count; i++)
		library = strcmp(map->libraries[i]->name, name) == 0 ? map->libraries[i] : NULL;
	for (const struct sdc_requester *link = requester; link; link = link->parent)
		depth++;
	if (!library && (library = add_library(map, name)) && depth <= MAX_DEPTH) {
		map->find(map, requester, library);
		find_external_needs(map, library, requester);
	}
	if (library && requester && requester->in_package)
		library->direct = true;
	return library;
}

static void find_needs(
	struct sdc_link_map *map, struct sdc_linked *library, const struct sdc_requester *requester)
{
	for (size_t i = 0; i < library->dynamic.need_count; i++)
		library->needs[i] = find_need(map, requester, library->dynamic.needs[i]);
}

void sdc_link_map_add(struct sdc_link_map *map, const struct sdc_file *file, int fd)
{
	struct sdc_linked *library =
		map->status == SIDECAR_OK ? add_library(map, file->name) : NULL;

	if (library && read_tables(map, library, fd, file->size, true))
		library->origin = SDC_LINKED_PACKAGE;
}

struct sdc_requester sdc_link_map_requester(
	const struct sdc_link_map *map, const struct sdc_file *file, char folder[SDC_PATH_MAX])
{
	const char *package = map->places->package;
	char path[SDC_PATH_MAX];
	const bool placed = package &&
		snprintf(path, sizeof(path), "%s/%s", package, file->name) < SDC_PATH_MAX;

	if (placed)
		sdc_parent_path(folder, path);
	return (struct sdc_requester){ NULL, &map->libraries[file->order]->dynamic,
		placed ? folder : NULL, true };
}

/* The SIDECAR_NEEDS libraries are looked for on behalf of the first of the package's own. */
void sdc_link_map_find_needs(struct sdc_link_map *map)
{
	char folder[SDC_PATH_MAX];
	bool declared = false;

	for (size_t i = 0; map->status == SIDECAR_OK && i < map->registry->library_count; i++) {
		const struct sdc_requester requester =
			sdc_link_map_requester(map, map->registry->libraries[i], folder);

		map->user = map->registry->libraries[i];
		find_needs(map, map->libraries[i], &requester);
		if (declared || !map->user->own)
			continue;
		declared = true;
		SDC_EACH_ROW (row, map->registry, SIDECAR_ROW_NEEDS)
			find_need(map, &requester, row->name);
	}
}

struct sdc_linked *sdc_link_map_get(struct sdc_link_map *map, const char *name)
{
	return find_need(map, NULL, name);
}

struct sdc_linked *sdc_link_map_get_file(struct sdc_link_map *map, const char *path)
{
	struct sdc_linked *library;

	for (size_t i = map->registry->library_count; i < map->count; i++) {
		if (strcmp(map->libraries[i]->name, path) == 0)
			return map->libraries[i];
	}
	library = add_library(map, path);
	if (library && sdc_linked_read(map, library, path, true))
		library->origin = SDC_LINKED_SUPPLIED;
	return library;
}

void sdc_link_map_add_to_scope(struct sdc_link_map *map, struct sdc_linked *library)
{
	if (!library || sdc_link_map_in_scope(map, library))
		return;
	library->scope_number = map->scope_number;
	if (!append(&map->scope, &map->scope_count, library))
		fail_memory(map);
}

void sdc_link_map_start_scope(struct sdc_link_map *map, struct sdc_linked *first)
{
	free(map->scope);
	map->scope = NULL;
	map->scope_count = 0;
	map->scope_number++;
	sdc_link_map_add_to_scope(map, first);
}

void sdc_link_map_finish_scope(struct sdc_link_map *map)
{
	for (size_t i = 0; i < map->scope_count; i++) {
		const struct sdc_linked *library = map->scope[i];

		for (size_t n = 0; n < library->dynamic.need_count; n++)
			sdc_link_map_add_to_scope(map, library->needs[n]);
	}
}

void sdc_link_map_host_scope(struct sdc_link_map *map)
{
	char path[SDC_PATH_MAX];
	struct sdc_linked *host =
		map->places->host && sdc_os_real_path(map->places->host, path) == 0
		? sdc_link_map_get_file(map, path)
		: NULL;

	if (host)
		find_external_needs(map, host, NULL);
	sdc_link_map_start_scope(map, host);
	sdc_link_map_finish_scope(map);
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
