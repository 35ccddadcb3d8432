/* What a path or an open file is. */
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/linux/result.h"
#include "os/os.h"

_Static_assert(SDC_PATH_MAX == PATH_MAX, "realpath() needs this much room");

const bool sdc_os_has_file_modes = true;
const char sdc_os_separators[] = "/";

size_t sdc_os_root_length(const char *path)
{
	return path[0] == '/';
}

static enum sdc_file_kind kind_of(mode_t mode)
{
	if (S_ISREG(mode))
		return SDC_REGULAR_FILE;
	if (S_ISDIR(mode))
		return SDC_FOLDER;
	return S_ISLNK(mode) ? SDC_LINK : SDC_SPECIAL_FILE;
}

static int convert(int result, const struct stat *status, struct sdc_file_info *info)
{
	*info = (struct sdc_file_info){ 0 };
	if (result != 0)
		return errno;
	*info = (struct sdc_file_info){ kind_of(status->st_mode), status->st_mode & 07777,
		status->st_uid, (uint64_t)status->st_size, { status->st_dev, status->st_ino },
		status->st_mtim, status->st_ctim };
	return 0;
}

bool sdc_os_is_owned(const struct sdc_file_info *info)
{
	return info->owner == geteuid();
}

int sdc_os_info(int folder, const char *path, struct sdc_file_info *info)
{
	struct stat status;

	return convert(fstatat(folder, path, &status, 0), &status, info);
}

int sdc_os_link_info(int folder, const char *path, struct sdc_file_info *info)
{
	struct stat status;

	return convert(fstatat(folder, path, &status, AT_SYMLINK_NOFOLLOW), &status, info);
}

int sdc_os_open_info(int fd, struct sdc_file_info *info)
{
	struct stat status;

	return convert(fstat(fd, &status), &status, info);
}

int sdc_os_access(const char *path)
{
	return error_of(access(path, F_OK));
}

int sdc_os_real_path(const char *path, char real[SDC_PATH_MAX])
{
	return realpath(path, real) ? 0 : errno;
}

int sdc_os_read_link(const char *path, char target[SDC_PATH_MAX])
{
	ssize_t length = readlink(path, target, SDC_PATH_MAX - 1);

	target[length > 0 ? length : 0] = '\0';
	return error_of(length);
}
