/* Reads the policy that the command line names, and shows the receipts that meet it. */
#include "cli/policy.h"

#include <string.h>

static enum sidecar_status add_revoked(
	const struct sdc_command *command, struct sdc_signers *signers, struct sdc_report *report)
{
	const struct sdc_option_values *lists = &command->options.given[SDC_OPT_REVOKED];
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < lists->count; i++)
		status = sdc_signers_revoke(lists->items[i], signers, report);
	return status;
}

enum sidecar_status sdc_command_read_policy(
	const struct sdc_command *command, struct sdc_policy *policy, struct sdc_report *report)
{
	const char *path = sdc_option(&command->options, SDC_OPT_SIGNERS);
	struct sdc_signers given = { 0 };
	enum sidecar_status status = sdc_policy_read(
		sdc_option(&command->options, SDC_OPT_POLICY), path, policy, report);

	if (status == SIDECAR_OK && path && strcmp(path, policy->signers.path) != 0)
		status = sdc_signers_read(path, &given, report);
	if (status == SIDECAR_OK)
		status = sdc_signers_revoke_as(&given, &policy->signers, report);
	sdc_signers_free(&given);
	return status == SIDECAR_OK ? add_revoked(command, &policy->signers, report) : status;
}

enum sidecar_status sdc_command_read_signers(
	const struct sdc_command *command, struct sdc_signers *signers, struct sdc_report *report)
{
	struct sdc_policy policy = { 0 };
	struct sdc_report quiet = SDC_REPORT_INIT;
	enum sidecar_status status =
		sdc_signers_read(sdc_option(&command->options, SDC_OPT_SIGNERS), signers, report);

	if (status != SIDECAR_OK)
		return status;
	if (!sdc_has_option(&command->options, SDC_OPT_POLICY))
		return add_revoked(command, signers, report);
	status = sdc_command_read_policy(command, &policy, &quiet);
	if (status == SIDECAR_OK)
		status = sdc_signers_revoke_as(&policy.signers, signers, report);
	else
		sdc_report_wrap(report, SDC_ERROR, NULL, &quiet.verdict,
			"the revoked keys are not known: ");
	sdc_policy_free(&policy);
	return status;
}

enum sidecar_status sdc_command_check_policy(struct sdc_command *command,
	const struct sdc_registry *registry, struct sdc_accepted_receipts *acceptance,
	struct sdc_report *report)
{
	const struct sdc_options *options = &command->options;
	struct sdc_policy policy = { 0 };
	struct sdc_scope scope = { 0 };
	enum sidecar_status status;

	/* With nobody to trust, a revocation list would be ignored. */
	if (!sdc_has_option(options, SDC_OPT_POLICY))
		return sdc_options_need(
			options, SDC_TAKES(SDC_OPT_REVOKED), SDC_OPT_SIGNERS, report);
	status = sdc_command_read_policy(command, &policy, report);
	if (status == SIDECAR_OK)
		status = sdc_scope_load(
			&scope, registry, sdc_option(options, SDC_OPT_SUITE), report);
	if (status == SIDECAR_OK)
		status = sdc_policy_check(
			&policy, &scope, sdc_option(options, SDC_OPT_RECEIPTS), acceptance, report);
	sdc_scope_free(&scope);
	sdc_policy_free(&policy);
	return status;
}

void sdc_command_show_receipts(
	struct sdc_command *command, const struct sdc_accepted_receipts *acceptance)
{
	struct sdc_json *json = &command->json;
	cJSON *receipts = acceptance->count ? sdc_json_array(json, json->root, "receipts") : NULL;

	for (size_t i = 0; i < acceptance->count; i++) {
		const struct sdc_accepted_receipt *receipt = &acceptance->items[i];
		const struct sdc_origin *origin = &receipt->origin;
		cJSON *item = sdc_json_object(json, receipts, NULL);

		sdc_command_add_text(command, item, "file", receipt->path);
		sdc_json_string(json, item, "architecture", receipt->architecture.text);
		sdc_command_add_text(command, item, "gpu", origin->gpu);
		sdc_json_string(json, item, "time", sdc_date_of(origin->time).text);
		sdc_command_add_text(command, item, "signer", receipt->signer.text);
		sdc_json_integer(json, item, "tests", receipt->tests);
		sdc_json_integer(json, item, "skipped", receipt->skipped);
		sdc_json_integer(json, item, "carried", receipt->carried);
		sdc_print_line(command,
			"%s: %zu passed (%zu carried) and %zu skipped on %s at %s, on the word of "
			"%s",
			receipt->architecture.text, receipt->tests - receipt->skipped,
			receipt->carried, receipt->skipped,
			origin->gpu[0] ? origin->gpu : "the CPU", sdc_date_of(origin->time).text,
			receipt->signer.text);
	}
}
