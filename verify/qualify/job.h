/*
 * One run of `sidecar qualify` on one architecture. Each shard's result is kept in the work folder
 * as soon as it is known, as a receipt of that one test, so a run can be resumed, spread and
 * merged.
 */
#ifndef SDC_VERIFY_QUALIFY_JOB_H
#define SDC_VERIFY_QUALIFY_JOB_H

#include "verify/qualify/policy.h"
#include "verify/qualify/runner.h"

struct sdc_job_request {
	const char *stage, *work, *receipts;
	unsigned threads;
	struct sdc_trial_settings settings;
	volatile sig_atomic_t *group; /* see struct sdc_runner */

	const char *const *only; /* with a count of 0: every test. The smoke test is always run */
	size_t only_count;
	unsigned part, parts; /* from 0, and 0 for both unless the shards are spread */
	bool fresh; /* resume nothing */
	const uint64_t *seed; /* NULL: a fresh one for each shard */
	const char *commit; /* for a tree that is no checkout; or NULL */
	const char *key; /* or NULL, to leave the receipt unsigned */

	/*
	 * To refresh, who may have signed the earlier receipt; else NULL. The others may be NULL.
	 */
	const struct sdc_signers *signers;
	const struct sdc_policy *policy;
	const char *earlier;
};

enum sdc_action { SDC_RUN, SDC_RESUME, SDC_CARRY, SDC_ELSEWHERE, SDC_LEAVE_OUT };

struct sdc_task {
	const struct sdc_shard *shard;
	enum sdc_action action;
	bool done; /* then it has a result */
	struct sdc_result result;
};

/* End it in every case, once it has been begun. */
struct sdc_job {
	const struct sdc_job_request *request;
	const struct sdc_scope *scope;
	struct sdc_report *report;
	struct sdc_task *tasks; /* one for each shard of the scope */

	struct sdc_architecture architecture; /* "" until it is known */
	struct sdc_origin origin;
	char folder[SDC_PATH_MAX]; /* its own in the work folder */
	struct sdc_runner runner;
	bool open;

	char receipt[SDC_PATH_MAX]; /* once it is written */
	struct sdc_signer signer;
};

/* Chooses the shards. */
enum sidecar_status sdc_job_begin(struct sdc_job *job, const struct sdc_scope *scope,
	const struct sdc_job_request *request, struct sdc_report *report);

/* Asks the driver for the architecture, and tells @report if there is no GPU for the package. */
enum sidecar_status sdc_job_find_device(struct sdc_job *job, struct sdc_report *report);

/* Finds what need not run again. Nothing is written, and no package code runs. */
enum sidecar_status sdc_job_plan(struct sdc_job *job);

/* Holds the stage to the registry, and seals its libraries. */
enum sidecar_status sdc_job_open(struct sdc_job *job);

/* Makes the folder of a job that has been planned, and forgets the results that will be remade. */
enum sidecar_status sdc_job_prepare(struct sdc_job *job);

/* Runs a task, unless it is done, and keeps its result. A test that fails is no failure here. */
enum sidecar_status sdc_job_do(struct sdc_job *job, struct sdc_task *task);

/* In place of the five steps above, takes the results for @architecture from work folders. */
enum sidecar_status sdc_job_gather(
	struct sdc_job *job, const char *architecture, const char *const *folders, size_t count);

/* Writes the receipt, once every task is done. From then on, nothing is resumed. */
enum sidecar_status sdc_job_finish(struct sdc_job *job);

void sdc_job_end(struct sdc_job *job);

/* A file of @task in @folder. */
enum sidecar_status sdc_task_path(char out[SDC_PATH_MAX], const char *folder,
	const struct sdc_task *task, const char *ending, struct sdc_report *report);

/* No ending is the end of another, since a test's name may have a dot in it. */
#define SDC_LOG_ENDING ".log"
#define SDC_RESULT_ENDING ".result"
#define SDC_FINISHED_ENDING ".finished"

#endif
