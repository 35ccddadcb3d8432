/* Files that appear whole or not at all. */
#include "common/tools/output.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define MAX_OUTPUTS 8

static bool spell_temporary(char name[PATH_MAX], const char *path, pid_t owner, unsigned number)
{
	char folder[PATH_MAX];

	sdc_parent_path(folder, path);
	return snprintf(name, PATH_MAX, "%s/.sidecar-%d-%u.tmp", folder, owner, number) < PATH_MAX;
}

/*
 * Gives the output a hidden name beside its path, and creates the file if there is none yet. The
 * names of @owner 0 are only taken under the folder's lock.
 */
static int take_temporary_name(struct sdc_output *output, pid_t owner)
{
	char name[PATH_MAX], self[32];

	snprintf(self, sizeof(self), "/proc/self/fd/%d", output->fd);
	for (unsigned attempt = 0;; attempt++) {
		int result;

		if (!spell_temporary(name, output->path, owner, attempt))
			return ENAMETOOLONG;
		if (output->fd >= 0)
			result = linkat(AT_FDCWD, self, AT_FDCWD, name, AT_SYMLINK_FOLLOW);
		else
			result = output->fd =
				open(name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
		if (result >= 0)
			break;
		if (errno != EEXIST)
			return errno;
	}
	memcpy(output->temporary, name, sizeof(name));
	return 0;
}

enum sidecar_status sdc_output_open(
	struct sdc_output *output, const char *path, struct sdc_report *report)
{
	char folder[PATH_MAX];
	struct stat existing;
	int error;

	*output = (struct sdc_output)SDC_OUTPUT_INIT;
	if (snprintf(output->path, PATH_MAX, "%s", path) >= PATH_MAX)
		return sdc_fail_errno(report, ENAMETOOLONG, path, "create it");
	/* Found only at the rename, this would leave a set of outputs half replaced. */
	if (lstat(path, &existing) == 0 && S_ISDIR(existing.st_mode))
		return sdc_fail_errno(report, EISDIR, path, "replace it");
	sdc_parent_path(folder, path);
	error = sdc_make_folders(folder);
	if (error)
		return sdc_fail_errno(report, error, folder, "create this folder");
	/* A nameless file can be given a name only through /proc. */
	if (access("/proc/self/fd", X_OK) == 0)
		output->fd = open(folder, O_RDWR | O_TMPFILE | O_CLOEXEC, 0666);
	error = output->fd >= 0 ? 0 : take_temporary_name(output, getpid());
	return error ? sdc_fail_errno(report, error, path, "create it") : SIDECAR_OK;
}

enum sidecar_status sdc_output_text(struct sdc_output *output, const char *path,
	const struct sdc_text *text, struct sdc_report *report)
{
	enum sidecar_status status;
	int error;

	if (text->failed)
		return sdc_fail_memory(report);
	status = sdc_output_open(output, path, report);
	if (status != SIDECAR_OK)
		return status;
	error = sdc_write_at(output->fd, text->data, text->length, 0);
	return error ? sdc_fail_errno(report, error, path, "write it") : SIDECAR_OK;
}

static int exchange(const struct sdc_output *output)
{
	return renameat2(AT_FDCWD, output->temporary, AT_FDCWD, output->path, RENAME_EXCHANGE);
}

/* What stood at the path takes the temporary name, where the file system can do that. */
static int put_in_place(struct sdc_output *output, bool *was_absent)
{
	if (exchange(output) == 0)
		return 0;
	*was_absent = errno == ENOENT;
	if ((errno != ENOENT && errno != EINVAL && errno != ENOSYS && errno != EPERM &&
		    errno != EOPNOTSUPP) ||
		rename(output->temporary, output->path) != 0)
		return errno;
	output->temporary[0] = '\0';
	return 0;
}

static enum sidecar_status put_all_in_place(
	struct sdc_output *outputs, size_t count, pid_t owner, struct sdc_report *report)
{
	bool was_absent[MAX_OUTPUTS] = { false };

	for (size_t i = 0; i < count; i++) {
		int error = outputs[i].temporary[0] ? 0 : take_temporary_name(&outputs[i], owner);

		if (error)
			return sdc_fail_errno(report, error, outputs[i].path, "create it");
	}
	for (size_t i = 0; i < count; i++) {
		int error = put_in_place(&outputs[i], &was_absent[i]);

		for (size_t done = 0; error && done < i; done++) {
			if (outputs[done].temporary[0])
				exchange(&outputs[done]);
			else if (was_absent[done])
				unlink(outputs[done].path);
		}
		if (error)
			return sdc_fail_errno(report, error, outputs[i].path, "put it in place");
	}
	return SIDECAR_OK;
}

static void drop_temporary(struct sdc_output *output)
{
	if (output->temporary[0])
		unlink(output->temporary);
	output->temporary[0] = '\0';
}

enum sidecar_status sdc_output_commit(
	struct sdc_output *outputs, size_t count, struct sdc_report *report)
{
	enum sidecar_status status;
	char path[PATH_MAX];
	sigset_t all, before;
	bool locked;
	int folder;

	for (size_t i = 0; i < count; i++) {
		if (fsync(outputs[i].fd) != 0)
			return sdc_fail_errno(report, errno, outputs[i].path, "write it");
	}
	/* Not every file system can lock or flush a folder; the renames are atomic without. */
	sdc_parent_path(path, outputs[0].path);
	folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	locked = folder >= 0 && flock(folder, LOCK_EX) == 0;
	/* Only a kill leaves these behind. */
	for (unsigned i = 0; locked && i < MAX_OUTPUTS; i++) {
		if (spell_temporary(path, outputs[0].path, 0, i))
			unlink(path);
	}
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	status = put_all_in_place(outputs, count, locked ? 0 : getpid(), report);
	for (size_t i = 0; i < count; i++)
		drop_temporary(&outputs[i]);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (folder >= 0)
		(void)fsync(folder);
	sdc_close(&folder);
	return status;
}

void sdc_output_close(struct sdc_output *output)
{
	sdc_close(&output->fd);
	drop_temporary(output);
}

enum sidecar_status sdc_replace_file(
	const char *path, const struct sdc_text *text, struct sdc_report *report)
{
	struct sdc_output output = SDC_OUTPUT_INIT;
	enum sidecar_status status = sdc_output_text(&output, path, text, report);

	if (status == SIDECAR_OK)
		status = sdc_output_commit(&output, 1, report);
	sdc_output_close(&output);
	return status;
}

enum sidecar_status sdc_remove_stale(const char *path, struct sdc_report *report)
{
	if (unlink(path) == 0)
		sdc_note(report, path, "removed, since it went with the files that were replaced");
	else if (errno != ENOENT)
		return sdc_fail_errno(report, errno, path, "remove this stale file");
	return SIDECAR_OK;
}
