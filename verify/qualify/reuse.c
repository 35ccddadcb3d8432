/* Results that need not be made again: from a paused run, an earlier receipt, or other machines. */
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "verify/qualify/job.h"

static void adopt(struct sdc_task *task, enum sdc_action action, struct sdc_result *result)
{
	sdc_text_free(&task->result.skips);
	task->result = *result;
	result->skips = (struct sdc_text){ 0 };
	task->action = action;
	task->done = true;
}

static bool is_absent(const char *path)
{
	return access(path, F_OK) != 0 && errno == ENOENT;
}

static enum sidecar_status read_unsigned(
	const char *path, struct sdc_receipt *receipt, struct sdc_report *report)
{
	struct sdc_text text = { 0 };
	enum sidecar_status status = sdc_read_file(path, SDC_RECEIPT_LIMIT, &text, report);

	if (status == SIDECAR_OK)
		status = sdc_receipt_parse(text.data, text.length, path, receipt, report);
	sdc_text_free(&text);
	return status;
}

/* Why the result in @kept is no part of this run, or NULL. */
static const char *misfit(
	const struct sdc_job *job, const struct sdc_task *task, const struct sdc_receipt *kept)
{
	const struct sdc_result *result = sdc_receipt_result(kept, task->shard->name);

	if (!result || strcmp(kept->architecture.text, job->architecture.text) != 0)
		return "it is the result of another test or architecture";
	if (!sdc_digest_equal(&kept->package, &job->scope->package))
		return "it ran on other files, or with another registry";
	if (!sdc_digest_equal(&result->inputs, &task->shard->inputs))
		return "it ran with other sources, or another command";
	if (kept->origin.commit[0] && job->origin.commit[0] &&
		strcmp(kept->origin.commit, job->origin.commit) != 0)
		return "it ran at another commit";
	return NULL;
}

/* A result that is absent, damaged or stale is simply made again. */
static void resume(struct sdc_job *job, struct sdc_task *task)
{
	const uint64_t *seed = job->request->seed;
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_receipt kept = { 0 };
	char path[SDC_PATH_MAX];

	if (sdc_task_path(path, job->folder, task, SDC_RESULT_ENDING, &quiet) == SIDECAR_OK &&
		read_unsigned(path, &kept, &quiet) == SIDECAR_OK && !misfit(job, task, &kept)) {
		struct sdc_result *result = sdc_receipt_result(&kept, task->shard->name);

		if (!result->carried && result->origin.tree == job->origin.tree &&
			(!seed || *seed == result->seed))
			adopt(task, SDC_RESUME, result);
	}
	sdc_receipt_free(&kept);
}

static bool can_carry(
	const struct sdc_job *job, const struct sdc_task *task, const struct sdc_result *result)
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

static enum sidecar_status carry(struct sdc_job *job)
{
	const struct sdc_job_request *request = job->request;
	struct sdc_receipt earlier = { 0 };
	struct sdc_signer signer;
	char usual[SDC_PATH_MAX];
	const char *path = request->earlier ? request->earlier : usual;
	enum sidecar_status status =
		sdc_receipt_path(usual, request->receipts, job->scope->registry->release,
			job->architecture.text, SDC_RECEIPT_ENDING, job->report);

	if (status == SIDECAR_OK && !request->earlier && is_absent(path)) {
		sdc_note(job->report, path, "there is no earlier receipt, so nothing is carried");
		return SIDECAR_OK;
	}
	if (status == SIDECAR_OK)
		status = sdc_receipt_trust(path, request->signers, &earlier, &signer, job->report);
	if (status == SIDECAR_OK && strcmp(earlier.architecture.text, job->architecture.text) != 0)
		status = sdc_fail(job->report, SIDECAR_USAGE, path,
			"is for %s, and this run is on %s" SDC_FIX
			"name that architecture's receipt",
			earlier.architecture.text, job->architecture.text);
	for (size_t i = 0; status == SIDECAR_OK && i < job->scope->count; i++) {
		struct sdc_task *task = &job->tasks[i];
		struct sdc_result *result = sdc_receipt_result(&earlier, task->shard->name);

		if (task->action == SDC_RUN && result && can_carry(job, task, result)) {
			result->carried = true;
			adopt(task, SDC_CARRY, result);
		}
	}
	sdc_receipt_free(&earlier);
	return status;
}

static enum sidecar_status folder_in(
	const struct sdc_job *job, const char *work, char out[SDC_PATH_MAX])
{
	return sdc_receipt_path(
		out, work, job->scope->registry->release, job->architecture.text, "", job->report);
}

enum sidecar_status sdc_job_plan(struct sdc_job *job)
{
	enum sidecar_status status = folder_in(job, job->request->work, job->folder);

	for (size_t i = 0; status == SIDECAR_OK && i < job->scope->count; i++) {
		if (job->tasks[i].action == SDC_RUN && !job->request->fresh)
			resume(job, &job->tasks[i]);
	}
	return status == SIDECAR_OK && job->request->signers ? carry(job) : status;
}

/* Of two results for one test, a failure wins, so that a merge cannot hide one; else the later. */
static bool supersedes(const struct sdc_result *result, const struct sdc_task *task)
{
	if (!task->done)
		return true;
	if ((result->outcome == SDC_FAILED) != (task->result.outcome == SDC_FAILED))
		return result->outcome == SDC_FAILED;
	return result->origin.time > task->result.origin.time;
}

/* The machine and the commit of a merged receipt are its results', where it has none of its own. */
static void borrow_origin(struct sdc_origin *origin, const struct sdc_origin *from)
{
	struct sdc_origin own = *origin;

	*origin = *from;
	if (own.commit[0])
		memcpy(origin->commit, own.commit, sizeof(own.commit));
	if (own.tree != SDC_TREE_UNKNOWN)
		origin->tree = own.tree;
}

static enum sidecar_status gather_from(
	struct sdc_job *job, struct sdc_task *task, const char *work, const char **why_not)
{
	char folder[SDC_PATH_MAX], path[SDC_PATH_MAX];
	struct sdc_receipt kept = { 0 };
	enum sidecar_status status = folder_in(job, work, folder);

	if (status == SIDECAR_OK)
		status = sdc_task_path(path, folder, task, SDC_RESULT_ENDING, job->report);
	if (status == SIDECAR_OK && is_absent(path))
		status = sdc_task_path(path, folder, task, SDC_FINISHED_ENDING, job->report);
	if (status != SIDECAR_OK || is_absent(path))
		return status;
	status = read_unsigned(path, &kept, job->report);
	if (status == SIDECAR_OK && misfit(job, task, &kept)) {
		*why_not = misfit(job, task, &kept);
	} else if (status == SIDECAR_OK) {
		struct sdc_result *result = sdc_receipt_result(&kept, task->shard->name);

		borrow_origin(&job->origin, &kept.origin);
		if (supersedes(result, task))
			adopt(task, result->carried ? SDC_CARRY : SDC_RESUME, result);
	}
	sdc_receipt_free(&kept);
	return status;
}

enum sidecar_status sdc_job_gather(
	struct sdc_job *job, const char *architecture, const char *const *folders, size_t count)
{
	enum sidecar_status status, worst = SIDECAR_OK;

	snprintf(job->architecture.text, sizeof(job->architecture.text), "%s", architecture);
	status = folder_in(job, job->request->work, job->folder);
	for (size_t i = 0; status == SIDECAR_OK && i < job->scope->count; i++) {
		struct sdc_task *task = &job->tasks[i];
		const char *why_not = "it has not run";

		if (task->action != SDC_RUN)
			continue;
		for (size_t j = 0; status == SIDECAR_OK && j < count; j++)
			status = gather_from(job, task, folders[j], &why_not);
		if (status == SIDECAR_OK && !task->done)
			worst = sdc_fail(job->report, SIDECAR_UNQUALIFIED, NULL,
				"the test %s is missing on %s: %s" SDC_FIX
				"run its shard, and give the merge that work folder",
				task->shard->name, architecture, why_not);
	}
	return sdc_worse(worst, status);
}
