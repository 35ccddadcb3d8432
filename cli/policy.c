/* Reads the policy that the command line names, and shows the receipts that meet it. */
#include "cli/policy.h"

enum sidecar_status sdc_command_check_policy(struct sdc_command *command,
	const struct sdc_registry *registry, struct sdc_accepted_receipts *acceptance,
	struct sdc_report *report)
{
	const struct sdc_options *options = &command->options;
	struct sdc_policy policy = { 0 };
	struct sdc_scope scope = { 0 };
	enum sidecar_status status;

	if (!sdc_has_option(options, SDC_OPT_POLICY))
		return SIDECAR_OK;
	status = sdc_policy_read(sdc_option(options, SDC_OPT_POLICY),
		sdc_option(options, SDC_OPT_SIGNERS), &policy, report);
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
