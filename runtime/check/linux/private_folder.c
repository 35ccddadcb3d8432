#include "runtime/check/linux/private_folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/scratch.h"
#include "runtime/load/linux/fork_guard.h"

#define RANDOM_PART "XXXXXX"
#define MAX_TRIES 16

/* It leaves room for a package's longest name below it. */
#define MAX_PARENT_LENGTH 2048

/* Other machines may not see our lock on a network file system, and would remove the folder. */
static bool is_on_network(const char *path)
{
	static const uint32_t types[] = { 0x6969 /* NFS */, 0xff534d42 /* CIFS */,
		0xfe534d42 /* SMB2 */, 0x0bd00bd0 /* Lustre */, 0x47504653 /* GPFS */,
		0x00c36400 /* Ceph */, 0x19830326 /* BeeGFS */, 0x65735546 /* FUSE */ };
	struct statfs system = { 0 };

	(void)statfs(path, &system);
	for (size_t i = 0; i < ARRAY_LEN(types); i++) {
		if ((uint32_t)system.f_type == types[i])
			return true;
	}
	return false;
}

/* A user who can rename any folder above ours could substitute other libraries. */
static bool is_safe_from_others(const char *folder)
{
	struct stat top, status;
	char path[SDC_PATH_MAX];
	bool safe = stat("/", &top) == 0;

	snprintf(path, sizeof(path), "%s", folder);
	for (char *end = path + strlen(path); safe && end > path; end = strrchr(path, '/')) {
		*end = '\0';
		/* In a user namespace, the system's folders do not show as root's. */
		safe = stat(path, &status) == 0 &&
			(status.st_uid == geteuid() || status.st_uid == 0 ||
				status.st_uid == top.st_uid) &&
			(!(status.st_mode & (S_IWGRP | S_IWOTH)) || (status.st_mode & S_ISVTX));
	}
	return safe;
}

/* Opens and locks a folder of this user's. Returns -1 if another process has locked it. */
static int open_and_lock(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	struct stat status;

	if (fd >= 0 &&
		(sdc_os_move_high(&fd) != 0 || fstat(fd, &status) != 0 ||
			status.st_uid != geteuid() || flock(fd, LOCK_EX | LOCK_NB) != 0 ||
			!sdc_os_is_file_at(fd, path)))
		sdc_os_close(&fd);
	return fd;
}

static void remove_if_unused(const char *path)
{
	int fd = open_and_lock(path);

	if (fd >= 0)
		sdc_scratch_remove(path);
	sdc_os_close(&fd);
}

static void remove_leftovers(const char *parent, const char *prefix)
{
	struct sdc_listing listing;
	char path[SDC_PATH_MAX];

	sdc_os_list_prefixed(parent, prefix, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.names[i];

		if (strlen(name) == strlen(prefix) + strlen(RANDOM_PART) &&
			snprintf(path, sizeof(path), "%s/%s", parent, name) < SDC_PATH_MAX)
			remove_if_unused(path);
	}
	sdc_os_listing_free(&listing);
}

static bool make_in(struct sdc_private_folder *folder, const char *given)
{
	char parent[SDC_PATH_MAX], prefix[48];

	/* The linker would expand a $ in a library's path. */
	if (!given || !realpath(given, parent) || strlen(parent) > MAX_PARENT_LENGTH ||
		strchr(parent, '$') || !is_safe_from_others(parent) || is_on_network(parent))
		return false;
	snprintf(prefix, sizeof(prefix), "sidecar-loaded-%u.", geteuid());
	remove_leftovers(parent, prefix);
	/* Until it is locked, another process may remove it as a leftover. */
	for (int try = 0; folder->fd < 0 && try < MAX_TRIES; try++) {
		snprintf(folder->path, sizeof(folder->path), "%.*s/%s" RANDOM_PART,
			MAX_PARENT_LENGTH, parent, prefix);
		if (!mkdtemp(folder->path))
			break;
		folder->fd = open_and_lock(folder->path);
		if (folder->fd < 0)
			rmdir(folder->path);
	}
	return folder->fd >= 0;
}

bool sdc_private_folder_make(struct sdc_private_folder *folder)
{
	struct stat status = { 0 };

	*folder = (struct sdc_private_folder){
		.fd = -1, .maker = getpid(), .forks = sdc_fork_count()
	};
	if (!make_in(folder, secure_getenv("TMPDIR")) && !make_in(folder, "/tmp") &&
		!make_in(folder, "/dev/shm"))
		return false;
	if (fstat(folder->fd, &status) != 0) {
		rmdir(folder->path);
		sdc_os_close(&folder->fd);
		return false;
	}
	folder->device = status.st_dev;
	folder->inode = status.st_ino;
	sdc_scratch_add(folder->path);
	return true;
}

bool sdc_private_folder_is_open(const struct sdc_private_folder *folder)
{
	struct stat status;

	if (fstat(folder->fd, &status) != 0)
		return errno != EBADF;
	return status.st_dev == folder->device && status.st_ino == folder->inode;
}

void sdc_private_folder_release(struct sdc_private_folder *folder)
{
	bool shared = folder->maker != getpid() || folder->forks != sdc_fork_count();

	if (folder->fd < 0)
		return;
	sdc_scratch_forget(folder->path);
	if (!sdc_private_folder_is_open(folder)) {
		folder->fd = -1;
		shared = true;
	}
	if (!shared)
		sdc_scratch_remove(folder->path);
	/* A fork shares our lock, so only a new lock shows whether a fork still uses the folder. */
	sdc_os_close(&folder->fd);
	if (shared)
		remove_if_unused(folder->path);
}
