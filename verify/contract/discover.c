/* Finds the backends of a folder, and what has been left out of all of them. */
#include <dirent.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "verify/contract/backend.h"

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static void add(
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
			sdc_violation(report, backend->manifest,
				"declares the backend %s, and so does %s; keep one of them",
				backend->name, items[i].manifest);
	}
	items[backends->count++] = *backend;
}

static void consider(const char *root, const char *name, struct sdc_backends *backends,
	struct sdc_report *report)
{
	struct sdc_backend backend = { .flat = sdc_ends_with(name, SDC_BACKEND_ENDING) };
	char file[NAME_MAX + sizeof(SDC_BACKEND_ENDING)];
	struct stat unused;

	snprintf(backend.name, sizeof(backend.name), "%.*s",
		(int)(strlen(name) - (backend.flat ? strlen(SDC_BACKEND_ENDING) : 0)), name);
	snprintf(file, sizeof(file), "%s" SDC_BACKEND_ENDING, backend.name);
	if (sdc_join_path(backend.folder, root, backend.flat ? "" : name, report) == SIDECAR_OK &&
		sdc_join_path(backend.manifest, backend.folder, file, report) == SIDECAR_OK &&
		lstat(backend.manifest, &unused) == 0)
		add(backends, &backend, report);
}

void sdc_backends_find(const char *root, struct sdc_backends *backends, struct sdc_report *report)
{
	struct dirent **entries = NULL;
	int count = scandir(root, &entries, is_visible, by_bytes);

	if (count < 0 && errno == ENOTDIR)
		(void)sdc_fail(report, SIDECAR_USAGE, root,
			"is not a folder" SDC_FIX "name the folder that holds the backends");
	else if (count < 0)
		sdc_fail_errno(report, errno, root, "list this folder");
	for (int i = 0; i < count; i++) {
		consider(root, entries[i]->d_name, backends, report);
		free(entries[i]);
	}
	free(entries);
}

/* Whether the backend answers for the kernels below the top-level folder @name; "" is the top. */
static bool claims(const struct sdc_backend *backend, const char *name)
{
	const cJSON *item;

	if (!backend->flat)
		return strcmp(backend->name, name) == 0;
	/* A manifest whose sources cannot be read has been refused already. */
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

/* Each top-level folder is refused once: @refused is the last that was. */
static void judge_file(const FTSENT *entry, const struct sdc_backends *backends,
	char refused[NAME_MAX + 1], struct sdc_report *report)
{
	const FTSENT *top = entry;
	bool claimed = false, found = false;
	const char *folder;

	while (top->fts_level > 1)
		top = top->fts_parent;
	folder = top == entry ? "" : top->fts_name;
	for (size_t i = 0; i < backends->count; i++) {
		const struct sdc_backend *backend = &backends->items[i];

		claimed |= claims(backend, folder);
		found |= entry->fts_level == (backend->flat ? 1 : 2) &&
			(backend->flat || strcmp(backend->name, folder) == 0) &&
			strcmp(sdc_base_name(backend->manifest), entry->fts_name) == 0;
	}
	if (!found && looks_like_manifest(entry->fts_name)) {
		sdc_violation(report, entry->fts_path,
			"is a manifest under another name or in another place, so it is never "
			"checked; make it %s%s%s" SDC_BACKEND_ENDING,
			folder, *folder ? "/" : "", *folder ? folder : "NAME");
	} else if (!claimed && strcmp(refused, folder) != 0 &&
		(sdc_ends_with(entry->fts_name, ".cu") || sdc_ends_with(entry->fts_name, ".cuh"))) {
		sdc_violation(report, entry->fts_path,
			"is a kernel in a folder with no manifest; add %s%s%s" SDC_BACKEND_ENDING
			", or list it in the sources of a manifest in the top folder",
			folder, *folder ? "/" : "", *folder ? folder : "NAME");
		snprintf(refused, NAME_MAX + 1, "%s", folder);
	}
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
	return strcmp((*a)->fts_name, (*b)->fts_name);
}

void sdc_backends_refuse_strays(
	const char *root, const struct sdc_backends *backends, struct sdc_report *report)
{
	char *roots[] = { (char *)root, NULL }, refused[NAME_MAX + 1] = "/";
	FTS *tree = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
	FTSENT *entry;

	for (errno = tree ? 0 : errno; tree && (entry = fts_read(tree)); errno = 0) {
		if (entry->fts_level > 0 && entry->fts_name[0] == '.')
			fts_set(tree, entry, FTS_SKIP);
		else if (entry->fts_info == FTS_SL && entry->fts_level == 1)
			fts_set(tree, entry, FTS_FOLLOW);
		else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
			entry->fts_info == FTS_NS)
			sdc_fail_errno(report, entry->fts_errno, entry->fts_path, "read it");
		else if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
			judge_file(entry, backends, refused, report);
	}
	if (errno)
		sdc_fail_errno(report, errno, root, "list this folder");
	if (tree)
		fts_close(tree);
}

void sdc_backends_free(struct sdc_backends *backends)
{
	for (size_t i = 0; i < backends->count; i++)
		cJSON_Delete(backends->items[i].json);
	free(backends->items);
}
