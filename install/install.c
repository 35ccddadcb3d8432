/* Unpacks into a temporary folder beside the target, then swaps the two atomically. */
#include "install/install.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "install/record.h"
#include "install/unpack.h"

#define TEMPORARY_PREFIX ".sidecar-install-"

struct installation {
	struct sdc_report *report;
	char target[SDC_PATH_MAX], parent[SDC_PATH_MAX], temporary[SDC_PATH_MAX];
	int parent_fd;
	bool locked;
};

/*
 * Resolves @to, then creates, opens and locks its parent. If @to is a link to a folder, the link is
 * kept and the folder is replaced.
 */
static enum sidecar_status resolve_target(struct installation *install, const char *to)
{
	int error = sdc_os_real_path(to, install->target);

	if (error == ENOENT) {
		error = snprintf(install->target, SDC_PATH_MAX, "%s", to) < SDC_PATH_MAX
			? 0
			: ENAMETOOLONG;
		while (sdc_ends_with(install->target, "/"))
			install->target[strlen(install->target) - 1] = '\0';
	}
	if (!error) {
		sdc_parent_path(install->parent, install->target);
		error = sdc_make_folders(install->parent);
	}
	if (!error)
		error = sdc_os_open_folder(install->parent, true, &install->parent_fd);
	if (error)
		return sdc_fail_errno(install->report, error, to, "install there");
	/* Without the lock, installs are still safe: each has its own temporary folder. */
	install->locked = sdc_os_lock(install->parent_fd, SDC_LOCK_WAIT) == 0;
	return SIDECAR_OK;
}

/*
 * Removes the temporary folders of earlier installs. While we hold the lock, none belongs to a
 * running install: each was left by one that was killed, or holds an old package that a host was
 * still using.
 */
static void remove_leftovers(const struct installation *install)
{
	struct sdc_listing listing = { 0 };
	char path[SDC_PATH_MAX];

	if (install->locked)
		(void)sdc_os_list(install->parent, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		if (sdc_starts_with(listing.names[i], TEMPORARY_PREFIX) &&
			snprintf(path, sizeof(path), "%s/%s", install->parent, listing.names[i]) <
				SDC_PATH_MAX)
			sdc_install_remove_folder(path, install->report);
	}
	sdc_os_listing_free(&listing);
}

static enum sidecar_status make_temporary_folder(struct installation *install)
{
	for (unsigned attempt = 0;; attempt++) {
		char name[64], path[SDC_PATH_MAX];
		enum sidecar_status status;
		int error;

		snprintf(
			name, sizeof(name), TEMPORARY_PREFIX "%d-%u", sdc_os_process_id(), attempt);
		status = sdc_join_path(path, install->parent, name, install->report);
		if (status != SIDECAR_OK)
			return status;
		error = sdc_os_make_folder(path);
		if (!error) {
			memcpy(install->temporary, path, sizeof(path));
			return SIDECAR_OK;
		}
		if (error != EEXIST)
			return sdc_fail_errno(
				install->report, error, install->parent, "make a folder here");
	}
}

/* Gives the new folder the old one's permissions, so that the same users can read the package. */
static int copy_mode(const struct installation *install)
{
	struct sdc_file_info old;
	int fd = -1, error;

	if (sdc_os_info(SDC_WORKING_FOLDER, install->target, &old) != 0)
		return 0;
	error = sdc_os_open_folder(install->temporary, true, &fd);
	if (!error)
		(void)sdc_os_set_mode(fd, old.mode);
	sdc_os_close(&fd);
	return error;
}

/* Afterwards the old package, if there was one, has the temporary folder's name. */
static enum sidecar_status replace_target(const struct installation *install)
{
	int error = copy_mode(install);

	/* A rename is enough if the target is missing or empty. */
	if (!error)
		error = sdc_os_rename(SDC_WORKING_FOLDER, install->temporary, install->target);
	if (error == ENOTEMPTY)
		error = sdc_os_exchange(install->temporary, install->target);
	if (error == ENOTSUP || error == EINVAL || error == EBUSY || error == EXDEV)
		return sdc_fail(install->report, SIDECAR_IO_ERROR, install->target,
			"cannot be replaced in one step, as on NFS, at a mount point or in "
			"an image's lower layer" SDC_FIX "install into a new folder");
	if (error)
		return sdc_fail_errno(install->report, error, install->target, "replace it");
	(void)sdc_os_flush(install->parent_fd);
	return SIDECAR_OK;
}

enum sidecar_status sdc_install(const struct sdc_registry *registry, const char *archive,
	const char *to, unsigned threads, struct sdc_report *report)
{
	struct installation install = { .report = report, .parent_fd = -1 };
	struct sdc_install_source input = { .fd = -1 };
	enum sidecar_status status = sdc_install_source_open(&input, archive, report);

	if (status == SIDECAR_OK)
		status = resolve_target(&install, to);
	if (status == SIDECAR_OK)
		status = sdc_install_check_folder(install.target, report);
	if (status == SIDECAR_OK) {
		remove_leftovers(&install);
		status = make_temporary_folder(&install);
	}
	/* Write the record first, so that a later install can clean up if we are killed. */
	if (status == SIDECAR_OK)
		status = sdc_install_record_write(install.temporary, registry, report);
	if (status == SIDECAR_OK)
		status = sdc_unpack(registry, &input, install.temporary, threads, report);
	/* Check again: someone may have saved a file there while we were unpacking. */
	if (status == SIDECAR_OK)
		status = sdc_install_check_folder(install.target, report);
	if (status == SIDECAR_OK)
		status = replace_target(&install);
	if (install.temporary[0])
		sdc_install_remove_folder(install.temporary, report);
	sdc_os_close(&install.parent_fd);
	sdc_os_close(&input.fd);
	return status;
}
