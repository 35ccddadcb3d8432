/*
 * Windows cannot swap two folders, nor rename one while a file in it is open. So once no file of
 * either is open, the old package is renamed aside and the new one takes its place. If we are
 * killed in between, the next install or fetch finds the old one by its name and puts it back.
 */
#include "install/replace.h"

#include "common/tools/walk.h"
#include "os/windows/system.h"

#define ASIDE_PREFIX ".sidecar-old-"

struct file_wait {
	bool flush;
	int64_t left_ms; /* of the patience for all files together */
	int error;
	char file[SDC_PATH_MAX];
};

static enum sdc_walk_action wait_for_file(void *context, const struct sdc_walk_entry *entry)
{
	struct file_wait *wait = context;
	int error = entry->error;

	if (!error && entry->info.kind == SDC_REGULAR_FILE)
		error = sdc_wait_until_unused(entry->path, &wait->left_ms, wait->flush);
	if (!error)
		return SDC_WALK_CONTINUE;
	wait->error = error;
	snprintf(wait->file, sizeof(wait->file), "%s", entry->depth ? entry->relative : ".");
	return SDC_WALK_STOP;
}

enum sidecar_status sdc_replace_flush(const struct sdc_destination *destination)
{
	struct file_wait wait = { .flush = true, SDC_PATIENCE_MS };

	sdc_walk(destination->temporary, SDC_FOLLOW_NO_LINK, wait_for_file, &wait);
	if (wait.error == EBUSY)
		return sdc_fail(destination->report, SIDECAR_IO_ERROR, destination->path,
			"was left as it is, since another program has kept the new %.300s open for "
			"%d s" SDC_FIX "let the virus scanner or the backup finish, and try again",
			wait.file, SDC_PATIENCE_MS / 1000);
	return wait.error ? sdc_fail_errno(destination->report, wait.error, destination->temporary,
				    "write to it")
			  : SIDECAR_OK;
}

static enum sidecar_status aside_path(
	const struct sdc_destination *destination, char aside[SDC_PATH_MAX])
{
	if (snprintf(aside, SDC_PATH_MAX, "%s/" ASIDE_PREFIX "%s", destination->parent,
		    sdc_base_name(destination->path)) < SDC_PATH_MAX)
		return SIDECAR_OK;
	return sdc_fail_errno(destination->report, ENAMETOOLONG, destination->path, "replace it");
}

static int rename_folder(const char *from, const char *to)
{
	return sdc_os_rename(SDC_WORKING_FOLDER, from, to);
}

static enum sidecar_status move_aside(const struct sdc_destination *destination, const char *aside)
{
	struct file_wait wait = { .flush = false, SDC_PATIENCE_MS };
	int error;

	sdc_walk(destination->path, SDC_FOLLOW_NO_LINK, wait_for_file, &wait);
	if (wait.error == EBUSY)
		return sdc_fail(destination->report, SIDECAR_IO_ERROR, destination->path,
			"is in use, and was left as it is: a running program has %.300s "
			"open" SDC_FIX
			"close that program and try again, or install into a new folder",
			wait.file);
	error = rename_folder(destination->path, aside);
	if (error == EBUSY || error == EACCES)
		return sdc_fail(destination->report, SIDECAR_IO_ERROR, destination->path,
			"is in use or protected, and was left as it is (%s)" SDC_FIX
			"close the programs and windows that have it open, or install into a new "
			"folder",
			sdc_os_error_text(error).text);
	return error ? sdc_fail_errno(destination->report, error, destination->path, "replace it")
		     : SIDECAR_OK;
}

static enum sidecar_status report_left_aside(
	const struct sdc_destination *destination, const char *aside, int error)
{
	return sdc_fail(destination->report, SIDECAR_IO_ERROR, aside,
		"holds the old package, which cannot be put back yet (%s)" SDC_FIX
		"close the programs that have it open, and run this again",
		sdc_os_error_text(error).text);
}

static enum sidecar_status swap(const struct sdc_destination *destination)
{
	char aside[SDC_PATH_MAX];
	enum sidecar_status status = aside_path(destination, aside);
	int error;

	if (status == SIDECAR_OK)
		status = move_aside(destination, aside);
	if (status != SIDECAR_OK)
		return status;
	error = rename_folder(destination->temporary, destination->path);
	if (!error) {
		/* If this fails, the next run removes it. */
		(void)rename_folder(aside, destination->temporary);
		return SIDECAR_OK;
	}
	status = sdc_fail_errno(destination->report, error, destination->path, "replace it");
	error = rename_folder(aside, destination->path);
	return error ? report_left_aside(destination, aside, error) : status;
}

static bool is_missing_or_empty(const char *folder)
{
	struct sdc_listing listing;
	int error = sdc_os_list(folder, &listing);
	bool result = error == ENOENT || (!error && listing.count == 0);

	sdc_os_listing_free(&listing);
	return result;
}

enum sidecar_status sdc_replace_package(const struct sdc_destination *destination)
{
	int error;

	if (!is_missing_or_empty(destination->path))
		return swap(destination);
	error = rename_folder(destination->temporary, destination->path);
	return error ? sdc_fail_errno(destination->report, error, destination->path, "replace it")
		     : SIDECAR_OK;
}

/* The old package is whole while it has this name: it is renamed again before it is removed. */
enum sidecar_status sdc_replace_recover(
	const struct sdc_destination *destination, char leftover[SDC_PATH_MAX])
{
	char aside[SDC_PATH_MAX];
	struct sdc_file_info info;
	enum sidecar_status status = aside_path(destination, aside);
	int error;

	leftover[0] = '\0';
	if (status != SIDECAR_OK || sdc_os_link_info(SDC_WORKING_FOLDER, aside, &info) != 0 ||
		info.kind != SDC_FOLDER)
		return status;
	if (!is_missing_or_empty(destination->path)) {
		memcpy(leftover, aside, SDC_PATH_MAX);
		return SIDECAR_OK;
	}
	error = rename_folder(aside, destination->path);
	if (error)
		return report_left_aside(destination, aside, error);
	sdc_note(destination->report, destination->path,
		"has its old package back, which an interrupted install had moved aside");
	return SIDECAR_OK;
}
