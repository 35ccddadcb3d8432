/* Files and paths. */
#include "common/file.h"

#include <stdlib.h>
#include <string.h>

enum sidecar_status sdc_open_input(
	const char *path, int *fd, uint64_t *size, struct sdc_report *report)
{
	struct sdc_file_info status;
	int error = sdc_os_open_regular(SDC_WORKING_FOLDER, path, fd, &status);

	if (error == EISDIR)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"not a regular file" SDC_FIX "name the file itself");
	if (error)
		return sdc_fail_errno(report, error, path, "open it");
	*size = status.size;
	return SIDECAR_OK;
}

void *sdc_buffer(size_t size)
{
	return sdc_os_allocate_aligned(
		SDC_BUFFER_ALIGNMENT, (size / SDC_BUFFER_ALIGNMENT + 1) * SDC_BUFFER_ALIGNMENT);
}

int sdc_text_append_file(struct sdc_text *text, int fd, uint64_t size)
{
	char buffer[16 * KIB];

	sdc_text_append(text, "", 0);
	for (uint64_t at = 0; at < size; at += sizeof(buffer)) {
		size_t piece = MIN(sizeof(buffer), size - at);
		int error = sdc_os_read_at(fd, buffer, piece, at);

		if (error)
			return error;
		sdc_text_append(text, buffer, piece);
	}
	return 0;
}

enum sidecar_status sdc_read_file(
	const char *path, size_t limit, struct sdc_text *text, struct sdc_report *report)
{
	uint64_t size = 0;
	int fd = -1, error;
	enum sidecar_status status = sdc_open_input(path, &fd, &size, report);

	if (status == SIDECAR_OK && size > limit)
		status = sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, path,
			"larger than the %zu bytes that such a file may have" SDC_FIX
			"is it the right file?",
			limit);
	error = sdc_text_append_file(text, fd, status == SIDECAR_OK ? size : 0);
	if (error)
		status = sdc_fail_errno(report, error, path, "read it");
	sdc_os_close(&fd);
	return status == SIDECAR_OK && text->failed ? sdc_fail_memory(report) : status;
}

bool sdc_files_are_equal(const char *first, const char *second)
{
	_Alignas(SDC_BUFFER_ALIGNMENT) char pieces[2][32 * KIB];
	struct sdc_file_info a, b;
	int fds[2] = { -1, -1 };
	bool equal = sdc_os_open_regular(SDC_WORKING_FOLDER, first, &fds[0], &a) == 0 &&
		sdc_os_open_regular(SDC_WORKING_FOLDER, second, &fds[1], &b) == 0 &&
		a.size == b.size;

	for (uint64_t at = 0; equal && !sdc_file_id_equal(a.id, b.id) && at < a.size;
		at += sizeof(*pieces)) {
		const size_t size = MIN(sizeof(*pieces), a.size - at);

		equal = sdc_os_read_at(fds[0], pieces[0], size, at) == 0 &&
			sdc_os_read_at(fds[1], pieces[1], size, at) == 0 &&
			memcmp(pieces[0], pieces[1], size) == 0;
	}
	sdc_os_close(&fds[0]);
	sdc_os_close(&fds[1]);
	return equal;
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
		sdc_os_close(&fds[i]);
	free(fds);
}

enum sidecar_status sdc_join_path(
	char out[SDC_PATH_MAX], const char *directory, const char *name, struct sdc_report *report)
{
	const char *slash = directory[0] && !sdc_base_name(directory)[0] ? "" : "/";

	if (snprintf(out, SDC_PATH_MAX, "%s%s%s", directory, slash, name) >= SDC_PATH_MAX)
		return sdc_fail_errno(report, ENAMETOOLONG, directory, "use this folder");
	return SIDECAR_OK;
}

int sdc_make_folders(const char *folder)
{
	char path[SDC_PATH_MAX];
	int error;

	if (!folder[0] || snprintf(path, sizeof(path), "%s", folder) >= SDC_PATH_MAX)
		return folder[0] ? ENAMETOOLONG : ENOENT;
	for (char *slash = strpbrk(path + sdc_os_root_length(path), sdc_os_separators); slash;
		slash = strpbrk(slash + 1, sdc_os_separators)) {
		/* Whatever goes wrong on the way shows in the last step. */
		*slash = '\0';
		(void)sdc_os_make_folder(path);
		*slash = '/';
	}
	error = sdc_os_make_folder(path);
	return error == EEXIST ? 0 : error;
}

const char *sdc_base_name(const char *path)
{
	const char *base = path;

	for (const char *separator = sdc_os_separators; *separator; separator++) {
		const char *last = strrchr(base, *separator);

		if (last)
			base = last + 1;
	}
	return base;
}

void sdc_parent_path(char out[SDC_PATH_MAX], const char *path)
{
	int length = (int)(sdc_base_name(path) - path);

	if (length == 0)
		snprintf(out, SDC_PATH_MAX, ".");
	else
		snprintf(out, SDC_PATH_MAX, "%.*s",
			(size_t)length > sdc_os_root_length(path) ? length - 1 : length, path);
}

bool sdc_path_is_within(const char *path, const char *folder)
{
	return sdc_starts_with(path, folder) && strchr("/", path[strlen(folder)]);
}
