/* Pairs files with the lines of a checksum list, then hashes and compares them. */
#include "verify/checksums.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/sniff.h"
#include "common/workers.h"
#include "release/zip/damage.h"

struct checksum_check {
	struct sdc_checked_files *checked;
	const char *list_path;
	int folder_length; /* the length of list_path's folder part, with its slash */
	const char *const *files; /* those that the user named */
	size_t file_count;
	struct sdc_report *report;
};

static enum sidecar_status add_file(
	const struct checksum_check *check, const char *path, const struct sdc_checksum *entry)
{
	struct sdc_checked_files *checked = check->checked;
	struct sdc_checked_file *items = sdc_grow(checked->items, checked->count, sizeof(*items));

	if (!items)
		return sdc_fail_memory(check->report);
	checked->items = items;
	items[checked->count] = (struct sdc_checked_file){ .path = strdup(path), .entry = entry };
	if (!items[checked->count].path)
		return sdc_fail_memory(check->report);
	checked->count++;
	return SIDECAR_OK;
}

static enum sidecar_status fail_conflict(const struct checksum_check *check, const char *file,
	const struct sdc_checksum *entry, const struct sdc_checksum *conflict)
{
	if (strcmp(entry->name, conflict->name) != 0)
		return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, file,
			"could be %.200s or %.200s in the list, and their checksums "
			"disagree" SDC_FIX "name the file as the list does",
			entry->name, conflict->name);
	return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, file,
		"lines %zu and %zu of %s disagree about it" SDC_FIX "keep the right one",
		entry->line, conflict->line, check->list_path);
}

/*
 * The part of @path after the list's folder, or NULL if it does not pass through that folder.
 * Folders are compared by identity, so the two paths may spell it differently.
 */
static const char *relative_to_list(const struct checksum_check *check, const char *path)
{
	char list_folder[SDC_PATH_MAX], folder[SDC_PATH_MAX];

	snprintf(list_folder, sizeof(list_folder), "%.*s.", check->folder_length, check->list_path);
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash + 1 - path), path);
		if (sdc_os_is_same_file(folder, list_folder))
			return slash + 1;
	}
	return NULL;
}

/* Adds a file that the user named, with its entry in the list. */
static enum sidecar_status add_named(const struct checksum_check *check, const char *path)
{
	const struct sdc_checksums *list = &check->checked->list;
	const struct sdc_checksum *conflict, *entry = sdc_checksums_find(list, path, &conflict);
	const char *relative = conflict ? relative_to_list(check, path) : NULL;

	if (relative && strcmp(entry->name, conflict->name) != 0)
		entry = sdc_checksums_find(list, relative, &conflict);
	if (!entry && sdc_is_split_name(path))
		return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, path,
			"is " SDC_SPLIT_PART ", and has no entry in %s" SDC_FIX
			"check the joined file",
			check->list_path);
	if (!entry)
		return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, path,
			"there is no entry for it in %s, which has the SHA-256 of %.200s%s" SDC_FIX
			"use the list that came with it, and keep its name",
			check->list_path, list->entries[0].name,
			list->count > 1 ? " and more" : "");
	return conflict ? fail_conflict(check, path, entry, conflict)
			: add_file(check, path, entry);
}

static bool is_beside_list(
	const struct checksum_check *check, const char *name, char path[SDC_PATH_MAX])
{
	return snprintf(path, SDC_PATH_MAX, "%.*s%s", check->folder_length, check->list_path,
		       name) < SDC_PATH_MAX &&
		sdc_os_access(path) == 0;
}

/* Whether the list's @name could be a file that is to be checked. */
static bool is_file_to_check(const void *context, const char *name)
{
	const struct checksum_check *check = context;
	char path[SDC_PATH_MAX];

	for (size_t i = 0; i < check->file_count; i++) {
		if (strcmp(sdc_base_name(check->files[i]), sdc_base_name(name)) == 0)
			return true;
	}
	return is_beside_list(check, name, path) ||
		is_beside_list(check, sdc_base_name(name), path) || sdc_os_access(name) == 0;
}

/* Adds the file for a checksum that has no name: for the list s.zip.sha256, that is s.zip. */
static enum sidecar_status add_bare(
	const struct checksum_check *check, const struct sdc_checksum *entry)
{
	const char *dot = strrchr(sdc_base_name(check->list_path), '.');
	char path[SDC_PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", dot ? (int)(dot - check->list_path) : 0,
		check->list_path);
	if (sdc_base_name(path)[0] && sdc_os_access(path) == 0)
		return add_file(check, path, entry);
	return sdc_fail(check->report, SIDECAR_USAGE, check->list_path,
		"has a checksum but no file name" SDC_FIX "name the file after the list");
}

/*
 * Finds and adds the file that @entry names. A file beside the list is preferred, because the path
 * in the entry may lead to the original build rather than to the download. The base name alone is
 * tried only if no other path in the list ends in it.
 */
static enum sidecar_status add_listed(
	const struct checksum_check *check, const struct sdc_checksum *entry)
{
	const struct sdc_checksums *list = &check->checked->list;
	const char *name = entry->name, *base = sdc_base_name(name);
	const struct sdc_checksum *conflict, *last = list->entries + list->count - 1, *next = entry;
	bool unique = entry == list->entries || strcmp(sdc_base_name(entry[-1].name), base) != 0;
	char path[SDC_PATH_MAX];
	int error;

	sdc_checksums_find(list, name, &conflict);
	if (conflict)
		return fail_conflict(check, name[0] ? name : "the file", entry, conflict);
	if (!name[0])
		return add_bare(check, entry);
	while (next < last && strcmp(next->name, name) == 0)
		next++;
	unique = unique &&
		(strcmp(next->name, name) == 0 || strcmp(sdc_base_name(next->name), base) != 0);
	if ((!sdc_os_root_length(name) && is_beside_list(check, name, path)) ||
		(unique && is_beside_list(check, base, path)))
		return add_file(check, path, entry);
	error = sdc_os_access(name);
	if (error != ENOENT && error != ENOTDIR)
		return add_file(check, name, entry);
	is_beside_list(check, base, path);
	return sdc_fail(check->report, SIDECAR_PACKAGE_INCOMPLETE, name,
		"is on line %zu of the list, but is missing%s" SDC_FIX
		"download it, or name the files to check after the list",
		entry->line, sdc_diagnose_missing_zip(path).text);
}

static void hash_file(void *context, size_t task, unsigned worker)
{
	struct sdc_checked_file *item = (struct sdc_checked_file *)context + task;
	struct sdc_sha256 hash;
	struct sdc_file_info info;
	int fd;

	(void)worker;
	item->error = sdc_os_open_regular(SDC_WORKING_FOLDER, item->path, &fd, &info);
	if (item->error)
		return;
	sdc_sha256_start(&hash);
	item->error = sdc_sha256_add_file(&hash, fd, 0, info.size);
	item->sha256 = sdc_sha256_end(&hash);
	item->matches = !item->error && sdc_digest_equal(&item->sha256, &item->entry->sha256);
	sdc_os_close(&fd);
}

/* Says what a file with the wrong hash looks like, such as a truncated zip. May be empty. */
static struct sdc_cause diagnose_mismatch(const char *path, const struct sdc_checksum *entry)
{
	struct sdc_cause cause = { "" };
	struct sdc_file_info info;
	const char *what;
	int fd;

	if (sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info) != 0)
		return cause;
	if (sdc_ends_with(path, ".zip") || (!entry->name[0] && sdc_is_split_name(path))) {
		cause = sdc_diagnose_zip(fd, info.size, path, 0);
		if (!cause.text[0])
			cause = sdc_diagnose_nested_zip(fd, info.size, sdc_base_name(path));
	} else if ((what = sdc_sniff_file(fd, info.size))) {
		snprintf(cause.text, sizeof(cause.text), "is %s", what);
	}
	sdc_os_close(&fd);
	return cause;
}

static enum sidecar_status report_file(
	const struct sdc_checked_file *item, struct sdc_report *report)
{
	struct sdc_cause cause;

	if (item->matches)
		return SIDECAR_OK;
	if (item->error == EISDIR)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, item->path,
			"not a regular file" SDC_FIX "name the file itself");
	if (item->error)
		return sdc_fail_errno(report, item->error, item->path, "read it");
	cause = diagnose_mismatch(item->path, item->entry);
	return sdc_fail(report, SIDECAR_INTEGRITY_FAILED, item->path,
		"its SHA-256 is %s, but line %zu of the list says %s%s%s" SDC_FIX
		"download it again",
		sdc_hex(&item->sha256).text, item->entry->line, sdc_hex(&item->entry->sha256).text,
		cause.text[0] ? ", and it " : "", cause.text);
}

enum sidecar_status sdc_verify_checksums(struct sdc_checked_files *checked, const char *list_path,
	const char *const *files, size_t count, unsigned threads, struct sdc_report *report)
{
	const struct checksum_check check = { checked, list_path,
		(int)(sdc_base_name(list_path) - list_path), files, count, report };
	const struct sdc_checksums *list = &checked->list;
	enum sidecar_status status;

	checked->list.partial = count > 0;
	status = sdc_checksums_read(list_path, &checked->list, report);
	if (status != SIDECAR_OK)
		return status;
	if (list->count == 0)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, list_path,
			"has no checksum in it, so nothing was checked" SDC_FIX
			"download it again");
	sdc_checksums_choose_names(&checked->list, is_file_to_check, &check);
	for (size_t i = 0; i < count; i++)
		status = sdc_worse(status, add_named(&check, files[i]));
	for (size_t i = 0; count == 0 && i < list->count; i++) {
		if (i == 0 || strcmp(list->entries[i - 1].name, list->entries[i].name) != 0)
			status = sdc_worse(status, add_listed(&check, &list->entries[i]));
	}
	sdc_run_tasks(sdc_thread_count(threads), checked->count, hash_file, checked->items);
	for (size_t i = 0; i < checked->count; i++)
		status = sdc_worse(status, report_file(&checked->items[i], report));
	return status;
}

void sdc_checked_files_free(struct sdc_checked_files *checked)
{
	for (size_t i = 0; i < checked->count; i++)
		free(checked->items[i].path);
	free(checked->items);
	sdc_checksums_free(&checked->list);
}
