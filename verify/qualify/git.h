/* Runs git on the checkout that contains a folder, whatever repository the environment names. */
#ifndef SDC_VERIFY_QUALIFY_GIT_H
#define SDC_VERIFY_QUALIFY_GIT_H

#include "common/file.h"
#include "common/tools/run_program.h"

/* The @argv for the functions below. */
#define SDC_GIT(folder, ...) \
	((const char *const[]){ "git", "--no-optional-locks", "--literal-pathspecs", "-C", folder, \
		__VA_ARGS__, NULL })

/* Returns 0 if git ran, whether or not it succeeded; or an errno value. */
int sdc_git_try(const char *const *argv, struct sdc_printed *printed);

/* Fails unless git succeeds. */
enum sidecar_status sdc_git_run(
	const char *const *argv, struct sdc_printed *printed, struct sdc_report *report);

/* Each of the records that git printed with -z. */
#define SDC_EACH_RECORD(record, printed) \
	for (const char *(record) = (printed)->output.data; \
		(record) && (record) < (printed)->output.data + (printed)->output.length; \
		(record) += strlen(record) + 1)

#define SDC_GIT_LINK_MODE "120000 "
#define SDC_GIT_SUBMODULE_MODE "160000 "

/*
 * Appends to @patch the changes that `git status` and `git diff` do not show, in the checkout @top
 * and its submodules: those to files that are marked assume-unchanged or skip-worktree. Receipts,
 * and files that a sparse checkout leaves out, do not count.
 */
enum sidecar_status sdc_git_hidden_changes(
	const char *top, struct sdc_text *patch, struct sdc_report *report);

#endif
