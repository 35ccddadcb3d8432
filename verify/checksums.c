/* Holds files to a checksum list. */
#include "verify/checksums.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/sniff.h"
#include "common/workers.h"
#include "release/zip/damage.h"

struct check {
	struct sdc_downloads *downloads;
	const char *list_path;
	int folder_length; /* of the list's path, with its slash */
	struct sdc_report *report;
};

static enum sidecar_status add(
	const struct check *check, const char *path, const struct sdc_checksum *entry)
{
	struct sdc_downloads *downloads = check->downloads;
	struct sdc_download *items = sdc_grow(downloads->items, downloads->count, sizeof(*items));

	if (!items)
		return sdc_fail_memory(check->report);
	downloads->items = items;
	items[downloads->count] = (struct sdc_download){ .path = strdup(path), .entry = entry };
	if (!items[downloads->count].path)
		return sdc_fail_memory(check->report);
	downloads->count++;
	return SIDECAR_OK;
}

static enum sidecar_status refuse_rivals(const struct check *check, const char *file,
	const struct sdc_checksum *entry, const struct sdc_checksum *rival)
{
	if (strcmp(entry->name, rival->name) != 0)
		return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, file,
			"could be %.200s or %.200s in the list, and their checksums "
			"disagree" SDC_FIX "name the file as the list does",
			entry->name, rival->name);
	return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, file,
		"lines %zu and %zu of %s disagree about it" SDC_FIX "keep the right one",
		entry->line, rival->line, check->list_path);
}

/* The rest of @path if it leads through the list's folder, however either is spelt; else NULL. */
static const char *below_list(const struct check *check, const char *path)
{
	char folder[SDC_PATH_MAX];
	struct stat wanted, found;

	snprintf(folder, sizeof(folder), "%.*s.", check->folder_length, check->list_path);
	if (stat(folder, &wanted) != 0)
		return NULL;
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		snprintf(folder, sizeof(folder), "%.*s", (int)(slash + 1 - path), path);
		if (stat(folder, &found) == 0 && found.st_dev == wanted.st_dev &&
			found.st_ino == wanted.st_ino)
			return slash + 1;
	}
	return NULL;
}

static enum sidecar_status add_named(const struct check *check, const char *path)
{
	const struct sdc_checksums *list = &check->downloads->list;
	const struct sdc_checksum *rival, *entry = sdc_checksums_find(list, path, &rival);
	const char *below = rival ? below_list(check, path) : NULL;

	if (below && strcmp(entry->name, rival->name) != 0)
		entry = sdc_checksums_find(list, below, &rival);
	if (!entry)
		return sdc_fail(check->report, SIDECAR_RELEASE_MISMATCH, path,
			"there is no entry for it in %s, which lists %.200s%s" SDC_FIX
			"use the list that came with it, and keep its name",
			check->list_path, list->entries[0].name,
			list->count > 1 ? " and more" : "");
	return rival ? refuse_rivals(check, path, entry, rival) : add(check, path, entry);
}

static bool is_beside_list(const struct check *check, const char *name, char path[SDC_PATH_MAX])
{
	return snprintf(path, SDC_PATH_MAX, "%.*s%s", check->folder_length, check->list_path,
		       name) < SDC_PATH_MAX &&
		access(path, F_OK) == 0;
}

/* A bare checksum in s.zip.sha256 is that of s.zip. */
static enum sidecar_status add_bare(const struct check *check, const struct sdc_checksum *entry)
{
	const char *dot = strrchr(sdc_base_name(check->list_path), '.');
	char path[SDC_PATH_MAX];

	snprintf(path, sizeof(path), "%.*s", dot ? (int)(dot - check->list_path) : 0,
		check->list_path);
	if (sdc_base_name(path)[0] && access(path, F_OK) == 0)
		return add(check, path, entry);
	return sdc_fail(check->report, SIDECAR_USAGE, check->list_path,
		"has a checksum but no file name" SDC_FIX "name the file after the list");
}

/* The copy beside the list comes first: the list's own path may lead to the build, not the
 * download. */
static enum sidecar_status add_listed(const struct check *check, const struct sdc_checksum *entry)
{
	const struct sdc_checksums *list = &check->downloads->list;
	const char *name = entry->name, *base = sdc_base_name(name);
	const struct sdc_checksum *rival, *last = list->entries + list->count - 1, *next = entry;
	bool unique = entry == list->entries || strcmp(sdc_base_name(entry[-1].name), base) != 0;
	char path[SDC_PATH_MAX];

	sdc_checksums_find(list, name, &rival);
	if (rival)
		return refuse_rivals(check, name[0] ? name : "the file", entry, rival);
	if (!name[0])
		return add_bare(check, entry);
	while (next < last && strcmp(next->name, name) == 0)
		next++;
	unique = unique &&
		(strcmp(next->name, name) == 0 || strcmp(sdc_base_name(next->name), base) != 0);
	if ((name[0] != '/' && is_beside_list(check, name, path)) ||
		(unique && is_beside_list(check, base, path)))
		return add(check, path, entry);
	if (access(name, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR))
		return add(check, name, entry);
	return sdc_fail(check->report, SIDECAR_PACKAGE_INCOMPLETE, name,
		"is on line %zu of the list, but is missing" SDC_FIX
		"download it, or name the files to check after the list",
		entry->line);
}

static void hash_download(void *context, size_t task, unsigned worker)
{
	struct sdc_download *item = (struct sdc_download *)context + task;
	struct sdc_sha256 hash;
	struct sdc_file_info status;
	int fd;

	(void)worker;
	item->error = sdc_os_open_regular(SDC_WORKING_FOLDER, item->path, &fd, &status);
	if (item->error)
		return;
	sdc_sha256_start(&hash);
	item->error = sdc_sha256_add_file(&hash, fd, 0, status.size);
	item->sha256 = sdc_sha256_end(&hash);
	item->matches = !item->error && sdc_digest_equal(&item->sha256, &item->entry->sha256);
	sdc_os_close(&fd);
}

static struct sdc_cause diagnose(const char *path)
{
	struct sdc_cause cause = { "" };
	struct sdc_file_info status;
	const char *what;
	int fd;

	if (sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &status) != 0)
		return cause;
	if (sdc_ends_with(path, ".zip")) {
		cause = sdc_damage_of_zip(fd, status.size, 0);
		if (!cause.text[0])
			cause = sdc_damage_of_wrapping(fd, status.size, sdc_base_name(path));
	} else if ((what = sdc_sniff_file(fd, status.size))) {
		snprintf(cause.text, sizeof(cause.text), "is %s", what);
	}
	sdc_os_close(&fd);
	return cause;
}

static enum sidecar_status judge(const struct sdc_download *item, struct sdc_report *report)
{
	struct sdc_cause cause;

	if (item->matches)
		return SIDECAR_OK;
	if (item->error == EISDIR)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, item->path,
			"not a regular file" SDC_FIX "name the file itself");
	if (item->error)
		return sdc_fail_errno(report, item->error, item->path, "read it");
	cause = diagnose(item->path);
	return sdc_fail(report, SIDECAR_INTEGRITY_FAILED, item->path,
		"its SHA-256 is %s, but line %zu of the list says %s%s%s" SDC_FIX
		"download it again",
		sdc_hex(&item->sha256).text, item->entry->line, sdc_hex(&item->entry->sha256).text,
		cause.text[0] ? ", and it " : "", cause.text);
}

enum sidecar_status sdc_downloads_check(struct sdc_downloads *downloads, const char *list_path,
	const char *const *files, size_t count, unsigned threads, struct sdc_report *report)
{
	const struct check check = { downloads, list_path,
		(int)(sdc_base_name(list_path) - list_path), report };
	const struct sdc_checksums *list = &downloads->list;
	enum sidecar_status status = sdc_checksums_read(list_path, &downloads->list, report);

	if (status != SIDECAR_OK)
		return status;
	if (list->count == 0)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, list_path,
			"has no checksum in it, so nothing was checked" SDC_FIX
			"download it again");
	for (size_t i = 0; i < count; i++)
		status = sdc_worse(status, add_named(&check, files[i]));
	for (size_t i = 0; count == 0 && i < list->count; i++) {
		if (i == 0 || strcmp(list->entries[i - 1].name, list->entries[i].name) != 0)
			status = sdc_worse(status, add_listed(&check, &list->entries[i]));
	}
	sdc_run_tasks(sdc_thread_count(threads), downloads->count, hash_download, downloads->items);
	for (size_t i = 0; i < downloads->count; i++)
		status = sdc_worse(status, judge(&downloads->items[i], report));
	return status;
}

void sdc_downloads_free(struct sdc_downloads *downloads)
{
	for (size_t i = 0; i < downloads->count; i++)
		free(downloads->items[i].path);
	free(downloads->items);
	sdc_checksums_free(&downloads->list);
}
