/* Reading and writing files. */
#include "common/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define FIRST_HIGH_DESCRIPTOR 10

int sdc_open_regular(int directory, const char *path, int *fd, struct stat *status)
{
	int error = 0;

	*fd = -1;
	if (fstatat(directory, path, status, 0) != 0)
		return errno;
	if (!S_ISREG(status->st_mode))
		return EISDIR;
	*fd = openat(directory, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (*fd < 0)
		return errno;
	/* The path may name something else by now. */
	if (fstat(*fd, status) != 0)
		error = errno;
	else if (!S_ISREG(status->st_mode))
		error = EISDIR;
	if (error)
		sdc_close(fd);
	return error;
}

enum sidecar_status sdc_open_input(
	const char *path, int *fd, uint64_t *size, struct sdc_report *report)
{
	struct stat status = { 0 };
	int error = sdc_open_regular(AT_FDCWD, path, fd, &status);

	if (error == EISDIR)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"not a regular file; name the file itself");
	if (error)
		return sdc_fail_errno(report, error, path, "open it");
	*size = (uint64_t)status.st_size;
	return SIDECAR_OK;
}

void *sdc_buffer(size_t size)
{
	return aligned_alloc(
		SDC_BUFFER_ALIGNMENT, (size / SDC_BUFFER_ALIGNMENT + 1) * SDC_BUFFER_ALIGNMENT);
}

int sdc_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t got = pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done));

		if (got == 0)
			return ENODATA;
		if (got > 0)
			done += (size_t)got;
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

int sdc_write_at(int fd, const void *buffer, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = pwrite(
			fd, (const char *)buffer + done, size - done, (off_t)(offset + done));

		if (put == 0)
			return ENOSPC;
		if (put > 0)
			done += (size_t)put;
		else if (errno != EINTR)
			return errno;
	}
	return 0;
}

enum sidecar_status sdc_read_file(
	const char *path, size_t limit, struct sdc_text *text, struct sdc_report *report)
{
	char buffer[16 * KIB];
	uint64_t size = 0;
	int fd = -1;
	enum sidecar_status status = sdc_open_input(path, &fd, &size, report);

	if (status == SIDECAR_OK && size > limit)
		status = sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, path,
			"larger than the %zu bytes that such a file may have; is it the right "
			"file?",
			limit);
	sdc_text_append(text, "", 0);
	for (uint64_t at = 0; status == SIDECAR_OK && at < size; at += sizeof(buffer)) {
		size_t piece = MIN(sizeof(buffer), size - at);
		int error = sdc_read_at(fd, buffer, piece, at);

		if (error)
			status = sdc_fail_errno(report, error, path, "read it");
		else
			sdc_text_append(text, buffer, piece);
	}
	sdc_close(&fd);
	return status == SIDECAR_OK && text->failed ? sdc_fail_memory(report) : status;
}

bool sdc_is_file_at(int fd, const char *path)
{
	struct stat opened, named;

	return fstat(fd, &opened) == 0 && stat(path, &named) == 0 &&
		opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

int sdc_copy_to_new(int from, int directory, const char *name, mode_t mode)
{
	struct stat status;
	off_t done = 0;
	int error = 0, copy;

	if (fstat(from, &status) != 0)
		return errno;
	if (!sdc_size_is_allowed((uint64_t)status.st_size))
		return EFBIG;
	copy = openat(directory, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (copy < 0)
		return errno;
	while (!error && done < status.st_size) {
		ssize_t sent = sendfile(copy, from, &done, (size_t)(status.st_size - done));

		if (sent <= 0)
			error = sent < 0 ? errno : ENODATA;
	}
	sdc_close(&copy);
	if (error)
		unlinkat(directory, name, 0);
	return error;
}

bool sdc_is_same_file(const char *first, const char *second)
{
	struct stat a, b;

	return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
		a.st_ino == b.st_ino;
}

bool sdc_path_is_within(const char *path, const char *folder)
{
	return sdc_starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}

bool sdc_size_is_allowed(uint64_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) != 0 || size <= limit.rlim_cur;
}

int sdc_duplicate(int fd, int *copy)
{
	*copy = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_HIGH_DESCRIPTOR);
	return *copy >= 0 ? 0 : EMFILE;
}

int *sdc_descriptors_make(size_t count)
{
	int *fds = calloc(count + 1, sizeof(*fds));

	for (size_t i = 0; fds && i < count; i++)
		fds[i] = -1;
	return fds;
}

void sdc_descriptors_free(int *fds, size_t count)
{
	for (size_t i = 0; fds && i < count; i++)
		sdc_close(&fds[i]);
	free(fds);
}

void sdc_close(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

int sdc_move_high(int *fd)
{
	int moved, error;

	if (*fd >= FIRST_HIGH_DESCRIPTOR)
		return 0;
	error = sdc_duplicate(*fd, &moved);
	close(*fd);
	*fd = moved;
	return error;
}

enum sidecar_status sdc_join_path(
	char out[PATH_MAX], const char *directory, const char *name, struct sdc_report *report)
{
	const char *slash = sdc_ends_with(directory, "/") ? "" : "/";

	if (snprintf(out, PATH_MAX, "%s%s%s", directory, slash, name) >= PATH_MAX)
		return sdc_fail_errno(report, ENAMETOOLONG, directory, "use this folder");
	return SIDECAR_OK;
}

int sdc_make_folders(const char *folder)
{
	char path[PATH_MAX];

	if (!folder[0] || snprintf(path, sizeof(path), "%s", folder) >= PATH_MAX)
		return folder[0] ? ENAMETOOLONG : ENOENT;
	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		/* Whatever goes wrong on the way shows in the last step. */
		*slash = '\0';
		(void)mkdir(path, 0777);
		*slash = '/';
	}
	return mkdir(path, 0777) == 0 || errno == EEXIST ? 0 : errno;
}

const char *sdc_base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

void sdc_parent_path(char out[PATH_MAX], const char *path)
{
	int length = (int)(sdc_base_name(path) - path);

	if (length == 0)
		snprintf(out, PATH_MAX, ".");
	else
		snprintf(out, PATH_MAX, "%.*s", length > 1 ? length - 1 : 1, path);
}
