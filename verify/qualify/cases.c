/* Runs the cases of a SIDECAR_SMOKE or SIDECAR_TEST row in a new probe process. */
#include <inttypes.h>
#include <string.h>

#include "registry/fields.h"
#include "runtime/probe_client.h"
#include "verify/qualify/runner.h"

struct case_run {
	const struct sdc_shard *shard;
	struct sdc_result *result;
	FILE *log;
	unsigned skipped;
};

static enum sidecar_status call_in_probe(
	struct sdc_talk *talk, struct sdc_message request, const char *function)
{
	snprintf(request.name, sizeof(request.name), "%s", function);
	return sdc_talk_ask(talk, "running", function, &request, -1);
}

/* Calls the test function and, unless it skips the case, compares with the reference. */
static enum sidecar_status run_case(
	struct case_run *run, struct sdc_talk *talk, int device, unsigned index)
{
	const struct sidecar_record *row = run->shard->row;
	struct sdc_result *result = run->result;
	struct sdc_message request = { SDC_ASK_TEST, .device = device, .number = result->seed,
		.index = index, .flag = !sdc_shard_is_smoke(run->shard),
		.real = sdc_row_tolerance(row) };
	enum sidecar_status status;

	talk->deadline = sdc_os_now_ms() + talk->timeout_ms;
	snprintf(talk->note, sizeof(talk->note), " (case %u, seed %" PRIu64 ")", index,
		result->seed);
	status = call_in_probe(talk, request, sdc_row_test_function(row));
	if (status != SIDECAR_OK)
		return status;
	if (talk->answer.number) {
		run->skipped++;
		sdc_text_printf(&result->skips, "%u\n", index);
		fprintf(run->log, "case %u: skipped\n", index);
		return SIDECAR_OK;
	}
	request.type = SDC_ASK_REFERENCE;
	status = call_in_probe(talk, request, sdc_row_reference(row));
	if (!talk->broken && talk->answer.real > result->worst_error)
		result->worst_error = talk->answer.real;
	if (status == SIDECAR_OK)
		fprintf(run->log, "case %u: passed, error %.3g\n", index, talk->answer.real);
	return status;
}

/* Stops at the first failure, because CUDA is unusable in a process after a kernel traps. */
static enum sidecar_status run_cases(void *context, struct sdc_talk *talk, int device)
{
	struct case_run *run = context;
	enum sidecar_status status = SIDECAR_OK;

	for (unsigned index = 0; status == SIDECAR_OK && index < run->shard->cases; index++)
		status = run_case(run, talk, device, index);
	talk->note[0] = '\0';
	return status;
}

/* Whether the package's code is at fault, rather than the machine or a changed or missing file. */
static bool is_test_failure(enum sidecar_status status)
{
	return sdc_exit_code(status) == 1 && status != SIDECAR_INTEGRITY_FAILED &&
		status != SIDECAR_PACKAGE_INCOMPLETE;
}

enum sidecar_status sdc_run_in_probe(const struct sdc_runner *runner, const struct sdc_shard *shard,
	FILE *log, struct sdc_result *result, struct sdc_report *report)
{
	struct case_run run = { shard, result, log, 0 };
	struct sdc_trial_settings settings = *runner->settings;
	struct sdc_report test_report = SDC_REPORT_INIT;
	struct sdc_trials trials;
	char cause[sizeof(test_report.verdict.message) + 32];
	enum sidecar_status status;

	settings.examiner = (struct sdc_examiner){ run_cases, &run };
	if (shard->entry && shard->entry->timeout)
		settings.timeout_ms = shard->entry->timeout * 1000;
	settings.log = log;
	settings.outside.package = runner->package.directory.path;
	sdc_trials_begin(&trials, runner->scope->registry, &settings);
	status = sdc_trials_run(&trials, &runner->package.contents, &test_report);
	sdc_trials_end(&trials);

	if (status == SIDECAR_OK) {
		result->outcome = run.skipped == shard->cases ? SDC_SKIPPED : SDC_PASSED;
		if (result->outcome == SDC_SKIPPED)
			sdc_text_free(&result->skips);
		return SIDECAR_OK;
	}
	if (!is_test_failure(status)) {
		sdc_report_wrap(report, SDC_ERROR, NULL, &test_report.verdict,
			"the test %s could not run: ", shard->name);
		return status;
	}
	result->outcome = SDC_FAILED;
	snprintf(cause, sizeof(cause), "%s: %s", sidecar_status_name(status),
		test_report.verdict.message);
	sdc_printable(result->cause, sizeof(result->cause), cause);
	return SIDECAR_OK;
}
