/* Unpacks into a fresh folder beside the target, and swaps the two in one system call. */
#include "install/install.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "install/record.h"
#include "install/unpack.h"

#define FRESH_PREFIX ".sidecar-install-"

struct site {
	struct sdc_report *report;
	char target[SDC_PATH_MAX], parent[SDC_PATH_MAX], fresh[SDC_PATH_MAX];
	int parent_fd;
	bool locked;
};

/* A link to a folder stays a link, and the folder is replaced. */
static enum sidecar_status find_target(struct site *site, const char *to)
{
	int error = 0;

	if (!realpath(to, site->target)) {
		error = errno != ENOENT ? errno
			: snprintf(site->target, SDC_PATH_MAX, "%s", to) >= SDC_PATH_MAX
			? ENAMETOOLONG
			: 0;
		while (sdc_ends_with(site->target, "/"))
			site->target[strlen(site->target) - 1] = '\0';
	}
	if (!error) {
		sdc_parent_path(site->parent, site->target);
		error = sdc_make_folders(site->parent);
	}
	if (!error) {
		site->parent_fd = open(site->parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		error = site->parent_fd < 0 ? errno : 0;
	}
	if (error)
		return sdc_fail_errno(site->report, error, to, "install there");
	/* Where a folder cannot be locked, installs still do not meet: each has a fresh one of its
	 * own. */
	site->locked = flock(site->parent_fd, LOCK_EX) == 0;
	return SIDECAR_OK;
}

/* With the lock held, any fresh folder is from a killed install, or was kept for a host. */
static void remove_leftovers(const struct site *site)
{
	DIR *folder = site->locked ? opendir(site->parent) : NULL;
	const struct dirent *entry;
	char path[SDC_PATH_MAX];

	while (folder && (entry = readdir(folder))) {
		if (sdc_starts_with(entry->d_name, FRESH_PREFIX) &&
			snprintf(path, sizeof(path), "%s/%s", site->parent, entry->d_name) <
				SDC_PATH_MAX)
			sdc_record_remove_folder(path, site->report);
	}
	if (folder)
		closedir(folder);
}

static enum sidecar_status make_fresh(struct site *site)
{
	for (unsigned attempt = 0;; attempt++) {
		char name[64], path[SDC_PATH_MAX];
		enum sidecar_status status;

		snprintf(name, sizeof(name), FRESH_PREFIX "%d-%u", getpid(), attempt);
		status = sdc_join_path(path, site->parent, name, site->report);
		if (status != SIDECAR_OK)
			return status;
		if (mkdir(path, 0777) == 0) {
			memcpy(site->fresh, path, sizeof(path));
			return SIDECAR_OK;
		}
		if (errno != EEXIST)
			return sdc_fail_errno(
				site->report, errno, site->parent, "make a folder here");
	}
}

/* Afterwards the old package, if there was one, has the fresh folder's name. */
static enum sidecar_status swap(const struct site *site)
{
	struct stat old;

	/* Whoever could read the old package can read the new. */
	if (stat(site->target, &old) == 0)
		(void)chmod(site->fresh, old.st_mode & 07777);
	/* This much is enough where there is no folder yet, or an empty one. */
	if (rename(site->fresh, site->target) != 0 &&
		((errno != ENOTEMPTY && errno != EEXIST) ||
			renameat2(AT_FDCWD, site->fresh, AT_FDCWD, site->target, RENAME_EXCHANGE) !=
				0)) {
		if (errno == EINVAL || errno == EBUSY || errno == EXDEV)
			return sdc_fail(site->report, SIDECAR_IO_ERROR, site->target,
				"cannot be replaced in one step, as on NFS, at a mount point or in "
				"an image's lower layer" SDC_FIX "install into a new folder");
		return sdc_fail_errno(site->report, errno, site->target, "replace it");
	}
	(void)fsync(site->parent_fd);
	return SIDECAR_OK;
}

enum sidecar_status sdc_install(const struct sdc_registry *registry, const char *archive,
	const char *to, unsigned threads, struct sdc_report *report)
{
	struct site site = { .report = report, .parent_fd = -1 };
	struct sdc_input input = { .fd = -1 };
	enum sidecar_status status = sdc_input_open(&input, archive, report);

	if (status == SIDECAR_OK)
		status = find_target(&site, to);
	if (status == SIDECAR_OK)
		status = sdc_record_check_folder(site.target, report);
	if (status == SIDECAR_OK) {
		remove_leftovers(&site);
		status = make_fresh(&site);
	}
	/* The record comes first, so that whatever a kill leaves is known to be ours. */
	if (status == SIDECAR_OK)
		status = sdc_record_write(site.fresh, registry, report);
	if (status == SIDECAR_OK)
		status = sdc_unpack(registry, &input, site.fresh, threads, report);
	/* Unpacking takes long enough for someone to have saved a file there. */
	if (status == SIDECAR_OK)
		status = sdc_record_check_folder(site.target, report);
	if (status == SIDECAR_OK)
		status = swap(&site);
	if (site.fresh[0])
		sdc_record_remove_folder(site.fresh, report);
	sdc_os_close(&site.parent_fd);
	sdc_os_close(&input.fd);
	return status;
}
