#include "verify/qualify/git.h"

#include <string.h>

#include "common/scratch.h"
#include "verify/qualify/receipt.h"

#define INDEX_VARIABLE "GIT_INDEX_FILE"

/* Settings that would mark a temporary index's entries again, or write to the repository. */
#define PLAIN_INDEX \
	"-c", "core.ignoreStat=false", "-c", "core.fsmonitor=", "-c", "core.splitIndex=false", \
		"-c", "index.sparse=false"

/*
 * git sets some of these variables for its hooks, and they would override -C. @index is
 * INDEX_VARIABLE, alone or with a value.
 */
static int try_git(const char *const *argv, const char *index, const struct sdc_text *input,
	struct sdc_printed *printed)
{
	const char *const variables[] = { index, "GIT_DIR", "GIT_WORK_TREE",
		"GIT_IMPLICIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY",
		"GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_GRAFT_FILE",
		"GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_GLOB_PATHSPECS",
		"GIT_NOGLOB_PATHSPECS", "GIT_ICASE_PATHSPECS", NULL };

	return sdc_run_filter_with(argv, variables, input, printed);
}

static enum sidecar_status run_git(const char *const *argv, const char *index,
	const struct sdc_text *input, struct sdc_printed *printed, struct sdc_report *report)
{
	/* After the words that SDC_GIT() starts with. */
	const char *const *subcommand = &argv[5], *folder = argv[4];
	int error = try_git(argv, index, input, printed);

	if (error)
		return sdc_fail_errno(report, error, "git", "run it");
	if (printed->succeeded)
		return SIDECAR_OK;
	while (strcmp(*subcommand, "-c") == 0)
		subcommand += 2;
	return sdc_fail(report, SIDECAR_IO_ERROR, folder,
		"`git %s` failed here (%.500s)" SDC_FIX "repair the checkout", *subcommand,
		printed->errors.data);
}

int sdc_git_try(const char *const *argv, struct sdc_printed *printed)
{
	return try_git(argv, INDEX_VARIABLE, NULL, printed);
}

enum sidecar_status sdc_git_run(
	const char *const *argv, struct sdc_printed *printed, struct sdc_report *report)
{
	return run_git(argv, INDEX_VARIABLE, NULL, printed, report);
}

/* Compares the files with their index @entries, through a temporary index that has no marks. */
static enum sidecar_status diff_entries(const char *top, const struct sdc_text *entries,
	struct sdc_text *patch, struct sdc_report *report)
{
	char scratch[SDC_PATH_MAX], real[SDC_PATH_MAX], index[SDC_PATH_MAX + 32];
	struct sdc_printed printed = { 0 };
	enum sidecar_status status = sdc_scratch_make(scratch, report);
	int error;

	if (status != SIDECAR_OK)
		return status;
	error = sdc_os_real_path(scratch, real);
	if (error) {
		status = sdc_fail_errno(report, error, scratch, "find it");
		goto done;
	}
	snprintf(index, sizeof(index), INDEX_VARIABLE "=%s/index", real);
	status = run_git(SDC_GIT(top, PLAIN_INDEX, "update-index", "-z", "--index-info"), index,
		entries, &printed, report);
	if (status == SIDECAR_OK)
		status = run_git(SDC_GIT(top, PLAIN_INDEX, "update-index", "-q", "--refresh"),
			index, NULL, &printed, report);
	if (status == SIDECAR_OK)
		status = run_git(SDC_GIT(top, PLAIN_INDEX, "diff-files", "--binary", "-p",
					 "--ignore-submodules=untracked"),
			index, NULL, &printed, report);
	if (status == SIDECAR_OK)
		sdc_text_append(patch, printed.output.data, printed.output.length);
done:
	sdc_printed_free(&printed);
	sdc_scratch_remove(scratch);
	return status;
}

/* The @tag of `git ls-files -v` is S for skip-worktree, and in lower case for assume-unchanged. */
static bool hides_changes(char tag, const char *path)
{
	struct sdc_file_info unused;

	if (tag == 'S' || tag == 's')
		return sdc_os_link_info(SDC_WORKING_FOLDER, path, &unused) == 0;
	return tag == 'h';
}

static enum sidecar_status search_submodule(
	const char *path, struct sdc_text *patch, struct sdc_report *report)
{
	char marker[SDC_PATH_MAX];
	struct sdc_file_info info;
	enum sidecar_status status = sdc_join_path(marker, path, ".git", report);

	sdc_os_link_info(SDC_WORKING_FOLDER, path, &info);
	if (status != SIDECAR_OK || info.kind != SDC_FOLDER || sdc_os_access(marker) != 0)
		return status;
	return sdc_git_hidden_changes(path, patch, report);
}

enum sidecar_status sdc_git_hidden_changes(
	const char *top, struct sdc_text *patch, struct sdc_report *report)
{
	struct sdc_printed printed = { 0 };
	struct sdc_text entries = { 0 };
	char path[SDC_PATH_MAX];
	enum sidecar_status status =
		sdc_git_run(SDC_GIT(top, "ls-files", "-z", "-v", "--stage"), &printed, report);

	/* Each record is "TAG MODE OBJECT STAGE\tNAME". */
	SDC_EACH_RECORD (record, &printed) {
		const char *tab = strchr(record, '\t');

		if (status != SIDECAR_OK || !tab || sdc_is_receipt_name(tab))
			continue;
		status = sdc_join_path(path, top, tab + 1, report);
		if (status == SIDECAR_OK && hides_changes(record[0], path))
			sdc_text_append(&entries, record + 2, strlen(record + 2) + 1);
		if (status == SIDECAR_OK && sdc_starts_with(record + 2, SDC_GIT_SUBMODULE_MODE))
			status = search_submodule(path, patch, report);
	}
	if (status == SIDECAR_OK && entries.length)
		status = diff_entries(top, &entries, patch, report);
	if (status == SIDECAR_OK && (entries.failed || patch->failed))
		status = sdc_fail_memory(report);
	sdc_text_free(&entries);
	sdc_printed_free(&printed);
	return status;
}
