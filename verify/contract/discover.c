/* Finds the backends in a folder, and the stray files that belong to none of them. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/tools/walk.h"
#include "verify/contract/backend.h"

/* The root and the links directly in it are followed: a backend's folder may be a link. */
#define FOLLOWED_DEPTHS 2

struct stray_search {
	const struct sdc_backends *backends;
	struct sdc_report *report;

	/* The last top-level folder with a stray kernel, so that each gets one error. */
	char reported_folder[SDC_BACKEND_NAME_SIZE];
};

static void add_backend(
	struct sdc_backends *backends, const struct sdc_backend *backend, struct sdc_report *report)
{
	struct sdc_backend *items = sdc_grow(backends->items, backends->count, sizeof(*items));

	if (!items) {
		(void)sdc_fail_memory(report);
		return;
	}
	backends->items = items;
	for (size_t i = 0; i < backends->count; i++) {
		if (strcmp(items[i].name, backend->name) == 0)
			sdc_contract_error(report, backend->manifest,
				"declares the backend %s, and so does %s" SDC_FIX
				"keep one of them",
				backend->name, items[i].manifest);
	}
	items[backends->count++] = *backend;
}

/* Adds a backend if @name, an entry of @root, is a manifest or a folder that has one. */
static void add_if_backend(const char *root, const char *name, struct sdc_backends *backends,
	struct sdc_report *report)
{
	struct sdc_backend backend = { .flat = sdc_ends_with(name, SDC_BACKEND_ENDING) };
	char file[SDC_BACKEND_NAME_SIZE + sizeof(SDC_BACKEND_ENDING)];
	struct sdc_file_info unused;

	snprintf(backend.name, sizeof(backend.name), "%.*s",
		(int)(strlen(name) - (backend.flat ? strlen(SDC_BACKEND_ENDING) : 0)), name);
	snprintf(file, sizeof(file), "%s" SDC_BACKEND_ENDING, backend.name);
	if (sdc_join_path(backend.folder, root, backend.flat ? "" : name, report) == SIDECAR_OK &&
		sdc_join_path(backend.manifest, backend.folder, file, report) == SIDECAR_OK &&
		sdc_os_link_info(SDC_WORKING_FOLDER, backend.manifest, &unused) == 0)
		add_backend(backends, &backend, report);
}

void sdc_backends_find(const char *root, struct sdc_backends *backends, struct sdc_report *report)
{
	struct sdc_listing listing;
	int error = sdc_os_list(root, &listing);

	if (error == ENOTDIR)
		(void)sdc_fail(report, SIDECAR_USAGE, root,
			"is not a folder" SDC_FIX "name the folder that holds the backends");
	else if (error)
		sdc_fail_errno(report, error, root, "list this folder");
	for (size_t i = 0; i < listing.count; i++) {
		if (listing.names[i][0] != '.')
			add_if_backend(root, listing.names[i], backends, report);
	}
	sdc_os_listing_free(&listing);
}

/*
 * Whether @backend covers the kernels below the top-level folder @name, or for "" those in the root
 * itself. A backend in a folder covers that folder. A flat one covers the root and every folder in
 * which it lists a source.
 */
static bool covers_folder(const struct sdc_backend *backend, const char *name)
{
	const cJSON *item;

	if (!backend->flat)
		return strcmp(backend->name, name) == 0;
	/* An invalid "sources" key has been reported; do not add an error for each folder. */
	if (!*name || !backend->sources)
		return true;
	cJSON_ArrayForEach (item, backend->sources) {
		const char *source = cJSON_IsString(item) ? item->valuestring : "";

		while (sdc_starts_with(source, "./"))
			source += 2;
		if (sdc_starts_with(source, name) && source[strlen(name)] == '/')
			return true;
	}
	return false;
}

static bool looks_like_manifest(const char *name)
{
	const char *word = strcasestr(name, "backend.json");

	return word && strcasecmp(word, "backend.json") == 0 &&
		(word == name || strchr("._-", word[-1]));
}

/* Reports the file if it is a misplaced manifest, or a kernel that no manifest covers. */
static void check_file(struct stray_search *search, const struct sdc_walk_entry *entry)
{
	const char *name = sdc_base_name(entry->path);
	char folder[SDC_BACKEND_NAME_SIZE]; /* the top-level one that it is in, or "" */
	bool covered = false, is_known_manifest = false;

	snprintf(folder, sizeof(folder), "%.*s",
		entry->depth > 1 ? (int)strcspn(entry->relative, "/") : 0, entry->relative);
	for (size_t i = 0; i < search->backends->count; i++) {
		const struct sdc_backend *backend = &search->backends->items[i];

		covered |= covers_folder(backend, folder);
		is_known_manifest |= entry->depth == (backend->flat ? 1 : 2) &&
			(backend->flat || strcmp(backend->name, folder) == 0) &&
			strcmp(sdc_base_name(backend->manifest), name) == 0;
	}
	if (!is_known_manifest && looks_like_manifest(name)) {
		sdc_contract_error(search->report, entry->path,
			"is a manifest under another name or in another place, so it is never "
			"checked" SDC_FIX "make it %s%s%s" SDC_BACKEND_ENDING,
			folder, *folder ? "/" : "", *folder ? folder : "NAME");
	} else if (!covered && strcmp(search->reported_folder, folder) != 0 &&
		(sdc_ends_with(name, ".cu") || sdc_ends_with(name, ".cuh"))) {
		sdc_contract_error(search->report, entry->path,
			"is a kernel in a folder with no manifest" SDC_FIX
			"add %s%s%s" SDC_BACKEND_ENDING
			", or list it in the sources of a manifest in the top folder",
			folder, *folder ? "/" : "", *folder ? folder : "NAME");
		memcpy(search->reported_folder, folder, sizeof(folder));
	}
}

static enum sdc_walk_action visit_entry(void *context, const struct sdc_walk_entry *entry)
{
	struct stray_search *search = context;
	enum sdc_file_kind kind = entry->info.kind;
	bool hidden = entry->depth > 0 && sdc_base_name(entry->path)[0] == '.';
	bool broken_link = kind == SDC_LINK && entry->depth < FOLLOWED_DEPTHS;
	bool cycle = kind == SDC_FOLDER && entry->error == ELOOP;

	if (hidden || broken_link || cycle)
		return SDC_WALK_SKIP;
	if (entry->error)
		sdc_fail_errno(search->report, entry->error, entry->path, "read it");
	else if (kind == SDC_REGULAR_FILE || kind == SDC_LINK)
		check_file(search, entry);
	return SDC_WALK_CONTINUE;
}

void sdc_backends_check_stray_files(
	const char *root, const struct sdc_backends *backends, struct sdc_report *report)
{
	/* No folder is named "/", so at first none counts as reported. */
	struct stray_search search = { backends, report, "/" };

	sdc_walk(root, FOLLOWED_DEPTHS, visit_entry, &search);
}

void sdc_backends_free(struct sdc_backends *backends)
{
	for (size_t i = 0; i < backends->count; i++)
		cJSON_Delete(backends->items[i].json);
	free(backends->items);
}
