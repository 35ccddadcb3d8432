/* Runs the cases of one of the registry's tests, in a probe of its own. */
#include <inttypes.h>
#include <string.h>

#include "common/workers.h"
#include "runtime/probe_client.h"
#include "verify/qualify/runner.h"

struct cases {
	const struct sdc_shard *shard;
	struct sdc_result *result;
	FILE *log;
	unsigned skipped;
};

static enum sidecar_status call(
	struct sdc_talk *talk, struct sdc_message request, const char *function)
{
	snprintf(request.name, sizeof(request.name), "%s", function);
	return sdc_talk_ask(talk, "running", function, &request, -1);
}

static enum sidecar_status run_case(
	struct cases *cases, struct sdc_talk *talk, int device, unsigned index)
{
	const struct sidecar_record *row = cases->shard->row;
	struct sdc_result *result = cases->result;
	struct sdc_message request = { SDC_ASK_TEST, .device = device, .number = result->seed,
		.index = index, .flag = !sdc_shard_is_smoke(cases->shard), .real = row->real };
	enum sidecar_status status;

	talk->deadline = sdc_os_now_ms() + talk->timeout_ms;
	snprintf(talk->note, sizeof(talk->note), " (case %u, seed %" PRIu64 ")", index,
		result->seed);
	status = call(talk, request, sdc_row_symbol(row, 0));
	if (status != SIDECAR_OK)
		return status;
	if (talk->answer.number) {
		cases->skipped++;
		sdc_text_printf(&result->skips, "%u\n", index);
		fprintf(cases->log, "case %u: skipped\n", index);
		return SIDECAR_OK;
	}
	request.type = SDC_ASK_REFERENCE;
	status = call(talk, request, sdc_row_symbol(row, 1));
	if (!talk->broken && talk->answer.real > result->worst_error)
		result->worst_error = talk->answer.real;
	if (status == SIDECAR_OK)
		fprintf(cases->log, "case %u: passed, error %.3g\n", index, talk->answer.real);
	return status;
}

/* It stops at the first failure: after a trap, no later case could run. */
static enum sidecar_status run_cases(void *context, struct sdc_talk *talk, int device)
{
	struct cases *cases = context;
	enum sidecar_status status = SIDECAR_OK;

	for (unsigned index = 0; status == SIDECAR_OK && index < cases->shard->cases; index++)
		status = run_case(cases, talk, device, index);
	talk->note[0] = '\0';
	return status;
}

static bool is_fault_of_code(enum sidecar_status status)
{
	return sdc_exit_code(status) == 1 && status != SIDECAR_INTEGRITY_FAILED &&
		status != SIDECAR_PACKAGE_INCOMPLETE;
}

enum sidecar_status sdc_run_in_probe(const struct sdc_runner *runner, const struct sdc_shard *shard,
	FILE *log, struct sdc_result *result, struct sdc_report *report)
{
	struct cases cases = { shard, result, log, 0 };
	struct sdc_trial_settings settings = *runner->settings;
	struct sdc_report own = SDC_REPORT_INIT;
	struct sdc_trials trials;
	char cause[sizeof(own.verdict.message) + 32];
	enum sidecar_status status;

	settings.examiner = (struct sdc_examiner){ run_cases, &cases };
	if (shard->entry && shard->entry->timeout)
		settings.timeout_ms = shard->entry->timeout * 1000;
	settings.log = log;
	settings.outside.package = runner->package.directory.path;
	sdc_trials_begin(&trials, runner->scope->registry, &settings);
	status = sdc_trials_run(&trials, &runner->package.contents, &own);
	sdc_trials_end(&trials);

	if (status == SIDECAR_OK) {
		result->outcome = cases.skipped == shard->cases ? SDC_SKIPPED : SDC_PASSED;
		if (result->outcome == SDC_SKIPPED)
			sdc_text_free(&result->skips);
		return SIDECAR_OK;
	}
	if (!is_fault_of_code(status))
		return sdc_fail(report, status, NULL, "the test %s could not run: %s", shard->name,
			own.verdict.message);
	result->outcome = SDC_FAILED;
	snprintf(cause, sizeof(cause), "%s: %s", sidecar_status_name(status), own.verdict.message);
	sdc_printable(result->cause, sizeof(result->cause), cause);
	return SIDECAR_OK;
}
