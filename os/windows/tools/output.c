/*
 * Files that appear whole or not at all. Every file has a name here, so an unnamed one is a file
 * that is marked to be deleted, which no other program can open.
 */
#include <inttypes.h>

#include "os/windows/system.h"

static int random_name(char path[SDC_PATH_MAX], const char *folder, size_t length)
{
	uint64_t unique = 0;
	int error = sdc_os_random(&unique, sizeof(unique));

	if (snprintf(path, SDC_PATH_MAX, "%.*s/.sidecar-%016" PRIx64 ".tmp", (int)length, folder,
		    unique) >= SDC_PATH_MAX)
		return ENAMETOOLONG;
	return error;
}

static int mark_for_deletion(int fd, bool marked)
{
	FILE_DISPOSITION_INFO disposition = { marked };

	return sdc_error_unless(SetFileInformationByHandle(
		sdc_handle(fd), FileDispositionInfo, &disposition, sizeof(disposition)));
}

/* A file server may refuse to write to a file that is marked. */
int sdc_os_create_unnamed(const char *folder, unsigned mode, int *fd)
{
	char real[SDC_PATH_MAX], path[SDC_PATH_MAX];
	int error = sdc_os_real_path(folder, real);

	(void)mode;
	*fd = -1;
	if (!error)
		error = real[0] == '/' ? ENOTSUP : random_name(path, real, strlen(real));
	if (!error)
		error = sdc_open_handle(SDC_WORKING_FOLDER, path,
			GENERIC_READ | GENERIC_WRITE | DELETE, SDC_SHARE_ALL, CREATE_NEW, 0, fd);
	if (error)
		return error;
	error = mark_for_deletion(*fd, true);
	if (error) {
		sdc_os_close(fd);
		sdc_os_remove(SDC_WORKING_FOLDER, path);
	}
	return error;
}

int sdc_os_give_name(int fd, const char *path)
{
	union {
		FILE_RENAME_INFO info;
		wchar_t room[sizeof(FILE_RENAME_INFO) + SDC_WIDE_PATH_MAX];
	} name = { .room = { 0 } };
	wchar_t *wide = name.room + offsetof(FILE_RENAME_INFO, FileName) / sizeof(wchar_t);
	int error = sdc_wide_path(SDC_WORKING_FOLDER, path, wide);

	if (!error)
		error = mark_for_deletion(fd, false);
	if (error)
		return error;
	name.info.FileNameLength = (DWORD)(wcslen(wide) * sizeof(wchar_t));
	error = sdc_error_unless(
		SetFileInformationByHandle(sdc_handle(fd), FileRenameInfo, &name, sizeof(name)));
	if (error)
		mark_for_deletion(fd, true);
	return error;
}

/* Gives the file at @path a second name beside it. */
static int link_aside(const char *path, char aside[SDC_PATH_MAX])
{
	wchar_t wide[SDC_WIDE_PATH_MAX], wide_aside[SDC_WIDE_PATH_MAX];
	char full[SDC_PATH_MAX];
	int error = sdc_wide_path(SDC_WORKING_FOLDER, path, wide);

	if (!error)
		error = sdc_narrow_path(wide, full);
	if (!error)
		error = random_name(aside, full, (size_t)(strrchr(full, '/') - full));
	if (!error)
		error = sdc_wide_path(SDC_WORKING_FOLDER, aside, wide_aside);
	return error ? error : sdc_error_unless(CreateHardLinkW(wide_aside, wide, NULL));
}

/* Only files can be swapped. @second is replaced in one step, and @first is missing for a moment.
 */
int sdc_os_exchange(const char *first, const char *second)
{
	int64_t left_ms = SDC_PATIENCE_MS;
	char aside[SDC_PATH_MAX];
	struct sdc_file_info info;
	int error = sdc_os_link_info(SDC_WORKING_FOLDER, second, &info);

	if (error)
		return error;
	if (info.kind != SDC_REGULAR_FILE)
		return ENOTSUP;
	/* Otherwise the second name of a file that cannot be replaced could not be removed. */
	error = sdc_wait_until_unused(second, &left_ms, false);
	if (error)
		return error;
	if (link_aside(second, aside) != 0)
		return ENOTSUP;
	error = sdc_os_rename(SDC_WORKING_FOLDER, first, second);
	if (error || sdc_os_rename(SDC_WORKING_FOLDER, aside, first) != 0)
		sdc_os_remove(SDC_WORKING_FOLDER, aside);
	return error;
}
