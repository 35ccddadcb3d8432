/* Reuses test results from a paused run, an earlier receipt or other machines. */
#include <string.h>
#include <time.h>

#include "verify/qualify/job.h"

/* Moves @result into @task, which then owns its list of skips. */
static void take_result(
	struct sdc_task *task, enum sdc_action action, struct sdc_test_result *result)
{
	sdc_text_free(&task->result.skips);
	task->result = *result;
	result->skips = (struct sdc_text){ 0 };
	task->action = action;
	task->done = true;
}

static bool is_absent(const char *path)
{
	return sdc_os_access(path) == ENOENT;
}

/* Why the result in @saved cannot be used in this run, or NULL if it can. */
static const char *why_unusable(
	const struct sdc_job *job, const struct sdc_task *task, const struct sdc_receipt *saved)
{
	const struct sdc_test_result *result = sdc_receipt_result(saved, task->shard->name);

	if (!result || strcmp(saved->architecture.text, job->architecture.text) != 0)
		return "it is the result of another test or architecture";
	if (!sdc_digest_equal(&saved->package, &job->scope->package))
		return "it ran on other files, or with another registry";
	if (!sdc_digest_equal(&result->inputs, &task->shard->inputs))
		return "it ran with other sources, or another command";
	if (saved->origin.commit[0] && job->origin.commit[0] &&
		strcmp(saved->origin.commit, job->origin.commit) != 0)
		return "it ran at another commit";
	return NULL;
}

/* A missing, damaged or stale result is not an error: the test runs again. */
static void resume(struct sdc_job *job, struct sdc_task *task)
{
	const uint64_t *seed = job->request->seed;
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_receipt saved = { 0 };
	char path[SDC_PATH_MAX];

	if (sdc_task_path(path, job->folder, task, SDC_RESULT_ENDING, &quiet) == SIDECAR_OK &&
		sdc_receipt_read_unsigned(path, &saved, &quiet) == SIDECAR_OK &&
		!why_unusable(job, task, &saved)) {
		struct sdc_test_result *result = sdc_receipt_result(&saved, task->shard->name);

		if (!result->carried && result->origin.tree == job->origin.tree &&
			(!seed || *seed == result->seed))
			take_result(task, SDC_RESUME, result);
	}
	sdc_receipt_free(&saved);
}

static bool can_carry(const struct sdc_job *job, const struct sdc_task *task,
	const struct sdc_test_result *result)
{
	const struct sdc_policy *policy = job->request->policy;
	int64_t age = time(NULL) - result->origin.time;

	if (result->outcome != SDC_PASSED || age < -SDC_CLOCK_SLACK ||
		!sdc_digest_equal(&result->inputs, &task->shard->inputs))
		return false;
	return !policy ||
		(policy->allow_carried && age <= (int64_t)policy->max_carried_days * SDC_DAY &&
			(policy->allow_dirty || result->origin.tree != SDC_TREE_DIRTY));
}

/* For --refresh: takes the passes in the earlier receipt that are still valid. */
static enum sidecar_status carry(struct sdc_job *job)
{
	const struct sdc_job_request *request = job->request;
	struct sdc_receipt earlier = { 0 };
	struct sdc_signer signer;
	char default_path[SDC_PATH_MAX];
	const char *path = request->earlier ? request->earlier : default_path;
	enum sidecar_status status =
		sdc_receipt_path(default_path, request->receipts, job->scope->registry->release,
			job->architecture.text, SDC_RECEIPT_ENDING, job->report);

	if (status == SIDECAR_OK && !request->earlier && is_absent(path)) {
		sdc_note(job->report, path, "there is no earlier receipt, so nothing is carried");
		return SIDECAR_OK;
	}
	if (status == SIDECAR_OK)
		status = sdc_receipt_read_signed(
			path, request->signers, &earlier, &signer, job->report);
	if (status == SIDECAR_OK && strcmp(earlier.architecture.text, job->architecture.text) != 0)
		status = sdc_fail(job->report, SIDECAR_USAGE, path,
			"is for %s, and this run is on %s" SDC_FIX
			"name that architecture's receipt",
			earlier.architecture.text, job->architecture.text);
	for (size_t i = 0; status == SIDECAR_OK && i < job->scope->count; i++) {
		struct sdc_task *task = &job->tasks[i];
		struct sdc_test_result *result = sdc_receipt_result(&earlier, task->shard->name);

		if (task->action == SDC_RUN && result && can_carry(job, task, result)) {
			result->carried = true;
			take_result(task, SDC_CARRY, result);
		}
	}
	sdc_receipt_free(&earlier);
	return status;
}

static enum sidecar_status job_folder_in(
	const struct sdc_job *job, const char *work, char out[SDC_PATH_MAX])
{
	return sdc_receipt_path(
		out, work, job->scope->registry->release, job->architecture.text, "", job->report);
}

enum sidecar_status sdc_job_plan(struct sdc_job *job)
{
	enum sidecar_status status = job_folder_in(job, job->request->work, job->folder);

	for (size_t i = 0; status == SIDECAR_OK && i < job->scope->count; i++) {
		if (job->tasks[i].action == SDC_RUN && !job->request->fresh)
			resume(job, &job->tasks[i]);
	}
	return status == SIDECAR_OK && job->request->signers ? carry(job) : status;
}

/*
 * Of two results for one test, a failure wins, so that a merge cannot hide it. Otherwise the later
 * one wins.
 */
static bool supersedes(const struct sdc_test_result *result, const struct sdc_task *task)
{
	if (!task->done)
		return true;
	if ((result->outcome == SDC_FAILED) != (task->result.outcome == SDC_FAILED))
		return result->outcome == SDC_FAILED;
	return result->origin.time > task->result.origin.time;
}

/*
 * A merged receipt takes its machine from the results. It takes their commit and tree state only if
 * those of the merging checkout are unknown.
 */
static void merge_origin(struct sdc_origin *origin, const struct sdc_origin *from)
{
	struct sdc_origin own = *origin;

	*origin = *from;
	if (own.commit[0])
		memcpy(origin->commit, own.commit, sizeof(own.commit));
	if (own.tree != SDC_TREE_UNKNOWN)
		origin->tree = own.tree;
}

static enum sidecar_status merge_from(
	struct sdc_job *job, struct sdc_task *task, const char *work, const char **why_not)
{
	char folder[SDC_PATH_MAX], path[SDC_PATH_MAX];
	struct sdc_receipt saved = { 0 };
	enum sidecar_status status = job_folder_in(job, work, folder);

	if (status == SIDECAR_OK)
		status = sdc_task_path(path, folder, task, SDC_RESULT_ENDING, job->report);
	if (status == SIDECAR_OK && is_absent(path))
		status = sdc_task_path(path, folder, task, SDC_FINISHED_ENDING, job->report);
	if (status != SIDECAR_OK || is_absent(path))
		return status;
	status = sdc_receipt_read_unsigned(path, &saved, job->report);
	if (status == SIDECAR_OK && why_unusable(job, task, &saved)) {
		*why_not = why_unusable(job, task, &saved);
	} else if (status == SIDECAR_OK) {
		struct sdc_test_result *result = sdc_receipt_result(&saved, task->shard->name);

		merge_origin(&job->origin, &saved.origin);
		if (supersedes(result, task))
			take_result(task, result->carried ? SDC_CARRY : SDC_RESUME, result);
	}
	sdc_receipt_free(&saved);
	return status;
}

enum sidecar_status sdc_job_merge(
	struct sdc_job *job, const char *architecture, const char *const *folders, size_t count)
{
	enum sidecar_status status, worst = SIDECAR_OK;

	snprintf(job->architecture.text, sizeof(job->architecture.text), "%s", architecture);
	status = job_folder_in(job, job->request->work, job->folder);
	for (size_t i = 0; status == SIDECAR_OK && i < job->scope->count; i++) {
		struct sdc_task *task = &job->tasks[i];
		const char *why_not = "it has not run";

		if (task->action != SDC_RUN)
			continue;
		for (size_t j = 0; status == SIDECAR_OK && j < count; j++)
			status = merge_from(job, task, folders[j], &why_not);
		if (status == SIDECAR_OK && !task->done)
			worst = sdc_fail(job->report, SIDECAR_UNQUALIFIED, NULL,
				"the test %s is missing on %s: %s" SDC_FIX
				"run its shard, and give the merge that work folder",
				task->shard->name, architecture, why_not);
	}
	return sdc_worse(worst, status);
}
