/* Unpacks into a fresh folder beside the target, and swaps the two in one system call. */
#include "install/install.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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
	int error = sdc_os_real_path(to, site->target);

	if (error == ENOENT) {
		error = snprintf(site->target, SDC_PATH_MAX, "%s", to) < SDC_PATH_MAX
			? 0
			: ENAMETOOLONG;
		while (sdc_ends_with(site->target, "/"))
			site->target[strlen(site->target) - 1] = '\0';
	}
	if (!error) {
		sdc_parent_path(site->parent, site->target);
		error = sdc_make_folders(site->parent);
	}
	if (!error)
		error = sdc_os_open_folder(site->parent, true, &site->parent_fd);
	if (error)
		return sdc_fail_errno(site->report, error, to, "install there");
	/* Where a folder cannot be locked, installs still do not meet: each has a fresh one of its
	 * own. */
	site->locked = sdc_os_lock(site->parent_fd, SDC_LOCK_WAIT) == 0;
	return SIDECAR_OK;
}

/* With the lock held, any fresh folder is from a killed install, or was kept for a host. */
static void remove_leftovers(const struct site *site)
{
	struct sdc_listing listing = { 0 };
	char path[SDC_PATH_MAX];

	if (site->locked)
		(void)sdc_os_list(site->parent, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		if (sdc_starts_with(listing.names[i], FRESH_PREFIX) &&
			snprintf(path, sizeof(path), "%s/%s", site->parent, listing.names[i]) <
				SDC_PATH_MAX)
			sdc_record_remove_folder(path, site->report);
	}
	sdc_os_listing_free(&listing);
}

static enum sidecar_status make_fresh(struct site *site)
{
	for (unsigned attempt = 0;; attempt++) {
		char name[64], path[SDC_PATH_MAX];
		enum sidecar_status status;
		int error;

		snprintf(name, sizeof(name), FRESH_PREFIX "%d-%u", sdc_os_process_id(), attempt);
		status = sdc_join_path(path, site->parent, name, site->report);
		if (status != SIDECAR_OK)
			return status;
		error = sdc_os_make_folder(path);
		if (!error) {
			memcpy(site->fresh, path, sizeof(path));
			return SIDECAR_OK;
		}
		if (error != EEXIST)
			return sdc_fail_errno(
				site->report, error, site->parent, "make a folder here");
	}
}

/* Gives the new folder the old one's permissions, so that the same users can read the package. */
static int copy_mode(const struct site *site)
{
	struct sdc_file_info old;
	int fd = -1, error;

	if (sdc_os_info(SDC_WORKING_FOLDER, site->target, &old) != 0)
		return 0;
	error = sdc_os_open_folder(site->fresh, true, &fd);
	if (!error)
		(void)sdc_os_set_mode(fd, old.mode);
	sdc_os_close(&fd);
	return error;
}

/* Afterwards the old package, if there was one, has the temporary folder's name. */
static enum sidecar_status swap(const struct site *site)
{
	int error = copy_mode(site);

	/* A rename is enough if the target is missing or empty. */
	if (!error)
		error = sdc_os_rename(SDC_WORKING_FOLDER, site->fresh, site->target);
	if (error == ENOTEMPTY)
		error = sdc_os_exchange(site->fresh, site->target);
	if (error == ENOTSUP || error == EINVAL || error == EBUSY || error == EXDEV)
		return sdc_fail(site->report, SIDECAR_IO_ERROR, site->target,
			"cannot be replaced in one step, as on NFS, at a mount point or in "
			"an image's lower layer" SDC_FIX "install into a new folder");
	if (error)
		return sdc_fail_errno(site->report, error, site->target, "replace it");
	(void)sdc_os_flush(site->parent_fd);
	return SIDECAR_OK;
}

enum sidecar_status sdc_install(const struct sdc_registry *registry, const char *archive,
	const char *to, unsigned threads, struct sdc_report *report)
{
	struct site site = { .report = report, .parent_fd = -1 };
	struct sdc_install_source input = { .fd = -1 };
	enum sidecar_status status = sdc_install_source_open(&input, archive, report);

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
