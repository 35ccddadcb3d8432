/* Files that appear whole or not at all. */
#include "common/tools/output.h"

#include <string.h>

#define MAX_OUTPUTS 8
#define MAX_LINKS 40

static bool temporary_name(char name[SDC_PATH_MAX], const char *path, int owner, unsigned number)
{
	char folder[SDC_PATH_MAX];

	sdc_parent_path(folder, path);
	return snprintf(name, SDC_PATH_MAX, "%s/.sidecar-%d-%u.tmp", folder, owner, number) <
		SDC_PATH_MAX;
}

/*
 * Gives the output a hidden name beside its path, and creates the file if there is none yet. The
 * names of @owner 0 are only taken under the folder's lock.
 */
static int take_temporary_name(struct sdc_output *output, int owner)
{
	char name[SDC_PATH_MAX];
	int error = EEXIST;

	for (unsigned attempt = 0; error == EEXIST; attempt++) {
		if (!temporary_name(name, output->path, owner, attempt))
			return ENAMETOOLONG;
		error = output->fd >= 0
			? sdc_os_give_name(output->fd, name)
			: sdc_os_create(SDC_WORKING_FOLDER, name, 0666, &output->fd);
	}
	if (error)
		return error;
	memcpy(output->temporary, name, sizeof(name));
	return 0;
}

enum sidecar_status sdc_output_open(
	struct sdc_output *output, const char *path, struct sdc_report *report)
{
	char folder[SDC_PATH_MAX];
	struct sdc_file_info existing;
	int error;

	*output = (struct sdc_output)SDC_OUTPUT_INIT;
	if (snprintf(output->path, SDC_PATH_MAX, "%s", path) >= SDC_PATH_MAX)
		return sdc_fail_errno(report, ENAMETOOLONG, path, "create it");
	/* If the rename were the first to find this, a set of outputs would be half replaced. */
	if (sdc_os_link_info(SDC_WORKING_FOLDER, path, &existing) == 0 &&
		existing.kind == SDC_FOLDER)
		return sdc_fail_errno(report, EISDIR, path, "replace it");
	sdc_parent_path(folder, path);
	error = sdc_make_folders(folder);
	if (error)
		return sdc_fail_errno(report, error, folder, "create this folder");
	if (sdc_os_create_unnamed(folder, 0666, &output->fd) != 0)
		error = take_temporary_name(output, sdc_os_process_id());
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
	error = sdc_os_write_at(output->fd, text->data, text->length, 0);
	return error ? sdc_fail_errno(report, error, path, "write it") : SIDECAR_OK;
}

/* The old file gets the temporary name, where the file system can swap two names. */
static int put_in_place(struct sdc_output *output, bool *was_absent)
{
	int error = sdc_os_exchange(output->temporary, output->path);

	*was_absent = error == ENOENT;
	if (error != ENOENT && error != ENOTSUP && error != EPERM)
		return error;
	error = sdc_os_rename(SDC_WORKING_FOLDER, output->temporary, output->path);
	if (!error)
		output->temporary[0] = '\0';
	return error;
}

static enum sidecar_status put_all_in_place(
	struct sdc_output *outputs, size_t count, int owner, struct sdc_report *report)
{
	bool was_absent[MAX_OUTPUTS] = { false };

	for (size_t i = 0; i < count; i++) {
		int error = outputs[i].temporary[0] ? 0 : take_temporary_name(&outputs[i], owner);

		if (error)
			return sdc_fail_errno(report, error, outputs[i].path, "create it");
		/* It is flushed already, and Windows cannot replace a file that is open. */
		sdc_os_close(&outputs[i].fd);
	}
	for (size_t i = 0; i < count; i++) {
		int error = put_in_place(&outputs[i], &was_absent[i]);

		for (size_t done = 0; error && done < i; done++) {
			if (outputs[done].temporary[0])
				sdc_os_exchange(outputs[done].temporary, outputs[done].path);
			else if (was_absent[done])
				sdc_os_remove(SDC_WORKING_FOLDER, outputs[done].path);
		}
		if (error)
			return sdc_fail_errno(report, error, outputs[i].path, "put it in place");
	}
	return SIDECAR_OK;
}

static void drop_temporary(struct sdc_output *output)
{
	if (output->temporary[0])
		sdc_os_remove(SDC_WORKING_FOLDER, output->temporary);
	output->temporary[0] = '\0';
}

enum sidecar_status sdc_output_commit(
	struct sdc_output *outputs, size_t count, struct sdc_report *report)
{
	enum sidecar_status status;
	char path[SDC_PATH_MAX];
	bool locked;
	int folder;

	for (size_t i = 0; i < count; i++) {
		int error = sdc_os_flush(outputs[i].fd);

		if (error)
			return sdc_fail_errno(report, error, outputs[i].path, "write it");
	}
	/* Not every file system can lock or flush a folder; the renames are atomic without. */
	sdc_parent_path(path, outputs[0].path);
	locked = sdc_os_open_folder(path, true, &folder) == 0 &&
		sdc_os_lock(folder, SDC_LOCK_WAIT) == 0;
	/* Remove any temporary files that a killed process has left. */
	for (unsigned i = 0; locked && i < MAX_OUTPUTS; i++) {
		if (temporary_name(path, outputs[0].path, 0, i))
			sdc_os_remove(SDC_WORKING_FOLDER, path);
	}
	sdc_os_delay_interrupts();
	status = put_all_in_place(outputs, count, locked ? 0 : sdc_os_process_id(), report);
	for (size_t i = 0; i < count; i++)
		drop_temporary(&outputs[i]);
	sdc_os_allow_interrupts();
	if (folder >= 0)
		(void)sdc_os_flush(folder);
	sdc_os_close(&folder);
	return status;
}

void sdc_output_close(struct sdc_output *output)
{
	sdc_os_close(&output->fd);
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

enum sidecar_status sdc_follow_links(
	char target[SDC_PATH_MAX], const char *path, struct sdc_report *report)
{
	char link[SDC_PATH_MAX];
	struct sdc_file_info info;
	int error = snprintf(target, SDC_PATH_MAX, "%s", path) < SDC_PATH_MAX ? 0 : ENAMETOOLONG;

	for (unsigned links = 0; !error; links++) {
		size_t kept;

		error = sdc_os_link_info(SDC_WORKING_FOLDER, target, &info);
		if (error == ENOENT || (!error && info.kind != SDC_LINK))
			return SIDECAR_OK;
		if (!error)
			error = links < MAX_LINKS ? sdc_os_read_link(target, link) : ELOOP;
		if (error)
			break;
		kept = sdc_os_root_length(link) ? 0 : (size_t)(sdc_base_name(target) - target);
		if (kept + strlen(link) < SDC_PATH_MAX)
			memcpy(target + kept, link, strlen(link) + 1);
		else
			error = ENAMETOOLONG;
	}
	return sdc_fail_errno(report, error, path, "write it");
}

enum sidecar_status sdc_remove_stale(const char *path, struct sdc_report *report)
{
	int error = sdc_os_remove(SDC_WORKING_FOLDER, path);

	if (!error)
		sdc_note(report, path, "removed, since it went with the files that were replaced");
	else if (error != ENOENT)
		return sdc_fail_errno(report, error, path, "remove this stale file");
	return SIDECAR_OK;
}
