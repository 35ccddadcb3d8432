/* The record of an install. It never gives a path to follow: it only says which names are ours. */
#include "install/record.h"

#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"

#define RECORD_LIMIT (256 * MIB)

struct record {
	struct sdc_text text;
	char **names; /* sorted */
	size_t count;
	bool ours; /* the file is a record at all */
};

enum sidecar_status sdc_record_write(
	const char *folder, const struct sdc_registry *registry, struct sdc_report *report)
{
	struct sdc_text text = { 0 };
	char scratch[SDC_PATH_MAX], path[SDC_PATH_MAX];
	enum sidecar_status status = sdc_join_path(scratch, folder, SDC_SCRATCH_NAME, report);
	int fd = -1, error;

	if (status == SIDECAR_OK)
		status = sdc_join_path(path, folder, SDC_RECORD_NAME, report);
	sdc_text_printf(&text, SDC_RECORD_HEADING "%s\n", registry->release);
	for (size_t i = 0; i < registry->file_count; i++) {
		if (sdc_starts_with(registry->files[i].name, SDC_RECORD_NAME))
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, registry->files[i].name,
				"install keeps this name for its own record" SDC_FIX
				"take the file out of the stage and pin again");
		sdc_text_printf(&text, "%s\n", registry->files[i].name);
	}
	if (status == SIDECAR_OK) {
		fd = open(scratch, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
		error = fd < 0        ? errno
			: text.failed ? ENOMEM
				      : sdc_os_write_at(fd, text.data, text.length, 0);
		if (!error && (fsync(fd) != 0 || rename(scratch, path) != 0))
			error = errno;
		if (error)
			status = sdc_fail_errno(report, error, path, "write it");
	}
	sdc_os_close(&fd);
	sdc_text_free(&text);
	return status;
}

/* A folder without a record has an empty one. */
static enum sidecar_status read_record(
	const char *folder, struct record *record, struct sdc_report *report)
{
	char path[SDC_PATH_MAX], *rest = NULL, *line;
	enum sidecar_status status = sdc_join_path(path, folder, SDC_RECORD_NAME, report);
	struct stat file;

	if (status != SIDECAR_OK || lstat(path, &file) != 0 || !S_ISREG(file.st_mode))
		return status;
	status = sdc_read_file(path, RECORD_LIMIT, &record->text, report);
	record->ours =
		status == SIDECAR_OK && sdc_starts_with(record->text.data, SDC_RECORD_HEADING);
	if (!record->ours)
		return status;
	strtok_r(record->text.data, "\r\n", &rest);
	while ((line = strtok_r(NULL, "\r\n", &rest))) {
		char **names = sdc_grow(record->names, record->count, sizeof(*names));

		if (!names)
			return sdc_fail_memory(report);
		record->names = names;
		names[record->count++] = line;
	}
	if (record->names)
		qsort(record->names, record->count, sizeof(*record->names), sdc_compare_strings);
	return SIDECAR_OK;
}

static int compare_with_folder(const void *folder, const void *name)
{
	const char *path = *(char *const *)name;
	size_t length = strlen(folder);
	int order = strncmp(folder, path, length);

	return order ? order : '/' - (unsigned char)path[length];
}

static bool is_listed(const struct record *record, const FTSENT *entry, const char *name)
{
	bool folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;

	if (entry->fts_info == FTS_F && strcmp(name, SDC_SCRATCH_NAME) == 0)
		return true;
	if (!record->names)
		return false;
	if (folder)
		return bsearch(
			name, record->names, record->count, sizeof(char *), compare_with_folder);
	return entry->fts_info == FTS_F &&
		bsearch(&name, record->names, record->count, sizeof(char *), sdc_compare_strings);
}

/* Gives the name of something that is not ours in @foreign, or "". No link is followed. */
static enum sidecar_status sweep(
	const char *folder, bool removing, char foreign[SDC_PATH_MAX], struct sdc_report *report)
{
	char *roots[] = { (char *)folder, NULL }, own[SDC_PATH_MAX] = "";
	struct record record = { 0 };
	enum sidecar_status status = read_record(folder, &record, report);
	FTS *tree = status == SIDECAR_OK ? fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL) : NULL;
	FTSENT *entry;

	foreign[0] = '\0';
	for (errno = tree ? 0 : errno; tree && (entry = fts_read(tree)); errno = 0) {
		const char *name =
			entry->fts_level > 0 ? entry->fts_path + strlen(folder) + 1 : ".";

		if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR) {
			errno = entry->fts_errno;
			break;
		}
		if (entry->fts_level == 0 &&
			(entry->fts_info == FTS_D || entry->fts_info == FTS_DP))
			continue;
		if (record.ours && strcmp(name, SDC_RECORD_NAME) == 0) {
			snprintf(own, sizeof(own), "%s", entry->fts_path);
		} else if (!is_listed(&record, entry, name)) {
			snprintf(foreign, SDC_PATH_MAX, "%s", name);
			fts_set(tree, entry, FTS_SKIP);
		} else if (removing && entry->fts_info != FTS_D) {
			(void)remove(entry->fts_path);
		}
	}
	if (status == SIDECAR_OK && (!tree || errno))
		status = sdc_fail_errno(report, errno, folder, "read this folder");
	/* The record goes last, so that a kill on the way leaves the rest known as ours. */
	if (removing && status == SIDECAR_OK && own[0])
		unlink(own);
	if (tree)
		fts_close(tree);
	free(record.names);
	sdc_text_free(&record.text);
	return status;
}

enum sidecar_status sdc_record_check_folder(const char *folder, struct sdc_report *report)
{
	enum sidecar_status status;
	char foreign[SDC_PATH_MAX];
	struct stat found;

	if (lstat(folder, &found) != 0)
		return errno == ENOENT ? SIDECAR_OK
				       : sdc_fail_errno(report, errno, folder, "install there");
	if (!S_ISDIR(found.st_mode) || strcmp(folder, "/") == 0)
		return sdc_fail(report, SIDECAR_USAGE, folder,
			"is no folder that can be replaced" SDC_FIX "give --to another");
	status = sweep(folder, false, foreign, report);
	if (status != SIDECAR_OK || !foreign[0])
		return status;
	return sdc_fail(report, SIDECAR_USAGE, folder,
		"holds %.300s, which install did not put there and will not delete" SDC_FIX
		"move it away, or give --to a folder of the package's own",
		foreign);
}

/* If no host has locked the record, this does, in *lock. */
static bool is_in_use(const char *folder, int *lock)
{
	char path[SDC_PATH_MAX];
	struct sdc_file_info unused;

	if (snprintf(path, sizeof(path), "%s/" SDC_RECORD_NAME, folder) >= SDC_PATH_MAX ||
		sdc_os_open_regular(SDC_WORKING_FOLDER, path, lock, &unused) != 0 ||
		flock(*lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK)
		return false;
	sdc_os_close(lock);
	return true;
}

void sdc_record_remove_folder(const char *folder, struct sdc_report *report)
{
	/* By now the outcome is settled, and failing to tidy up does not change it. */
	struct sdc_report unheard = SDC_REPORT_INIT;
	char foreign[SDC_PATH_MAX];
	struct stat found;
	int lock = -1;

	if (lstat(folder, &found) != 0 || !S_ISDIR(found.st_mode))
		return;
	if (is_in_use(folder, &lock)) {
		sdc_note(report, folder,
			"keeps the old package for a host that is still using it" SDC_FIX
			"a later install removes it");
		return;
	}
	sweep(folder, true, foreign, &unheard);
	sdc_os_close(&lock);
	if (rmdir(folder) != 0)
		sdc_warn(report, SIDECAR_IO_ERROR, folder,
			"is left from an install, since %.300s could not be removed" SDC_FIX
			"look into it, then delete it",
			foreign[0] ? foreign : "all in it");
}
