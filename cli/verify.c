/* The verb `sidecar verify`. */
#include "cli/verify.h"

#include <stdio.h>

#include "cli/checksums.h"
#include "cli/policy.h"
#include "runtime/startup.h"

/* A test that could not run, for whatever reason, is "skipped". */
static const char *smoke_outcome(const struct sdc_verification *check, enum sidecar_status status)
{
	if (check->registry && !check->registry->smoke)
		return "none";
	if (check->result.smoke_passed)
		return "passed";
	if (check->by_receipt && status == SIDECAR_OK)
		return "receipt";
	if (status == SIDECAR_SMOKE_FAILED || status == SIDECAR_SMOKE_CRASHED ||
		status == SIDECAR_SMOKE_TIMEOUT)
		return "failed";
	return "skipped";
}

void sdc_verification_conclude(
	struct sdc_command *command, const char *subject, const struct sdc_verification *check)
{
	const struct sdc_registry *registry = check->registry;
	const struct sdc_trial_result *result = &check->result;
	char smoke[300] = "it has no smoke test";

	if (result->smoke_passed)
		snprintf(smoke, sizeof(smoke),
			"the smoke test passed on %s (worst error %.2g, tolerance %g)",
			result->gpu.name[0] ? result->gpu.name : "the CPU", result->worst_error,
			registry->smoke->real);
	else if (check->by_receipt)
		snprintf(smoke, sizeof(smoke),
			"the smoke test cannot run here, and the receipts stand in for it");
	else if (registry->smoke)
		snprintf(smoke, sizeof(smoke), "the smoke test was skipped (--no-smoke)");
	sdc_conclude(command, "%s: every byte of %zu file%s matches the registry; %s", subject,
		registry->file_count, sdc_plural(registry->file_count), smoke);
}

/* This program is not the host, so it stops short of loading the package into itself. */
static enum sidecar_status verify_installed(
	struct sdc_command *command, struct sdc_verification *check)
{
	const char *path = sdc_option(&command->options, SDC_OPERAND);
	struct sdc_startup startup;
	enum sidecar_status status = sdc_startup_begin(
		&startup, check->registry, path, command->threads, &command->report);

	if (status == SIDECAR_OK)
		status = sdc_startup_finish(&startup, check->settings, &command->report);
	check->result = sdc_trials_result(&startup.trials, 0);
	sdc_startup_end(&startup);
	if (status == SIDECAR_OK)
		sdc_verification_conclude(command, path, check);
	return status;
}

static enum sidecar_status check_usage(struct sdc_command *command, bool release)
{
	const struct sdc_options *options = &command->options;
	enum sidecar_status status =
		sdc_options_need(options, SDC_POLICY_OPTIONS, SDC_OPT_RELEASE, &command->report);

	if (status == SIDECAR_OK)
		status = sdc_options_need(
			options, SDC_POLICY_INPUTS, SDC_OPT_POLICY, &command->report);
	if (status == SIDECAR_OK && options->given[SDC_OPERAND].count != (release ? 0 : 1))
		status = sdc_fail(&command->report, SIDECAR_USAGE, NULL,
			"give either --release, with --dist for its folder, or the one folder of "
			"an installed package" SDC_FIX "see `sidecar verify --help`");
	return status;
}

static enum sidecar_status verify_by_registry(struct sdc_command *command)
{
	const struct sdc_options *options = &command->options;
	bool release = sdc_has_option(options, SDC_OPT_RELEASE);
	struct sdc_trial_settings settings;
	struct sdc_verification check = {
		.settings = sdc_has_option(options, SDC_OPT_NO_SMOKE) ? NULL : &settings
	};
	struct sdc_loaded loaded = { 0 };
	int32_t device;
	enum sidecar_status status = sdc_command_trial(command, &settings, &device);

	if (status == SIDECAR_OK)
		status = check_usage(command, release);
	if (status == SIDECAR_OK)
		status = sdc_command_load(command, &loaded);
	if (status == SIDECAR_OK) {
		check.registry = &loaded.registry;
		status = (release ? sdc_command_verify_release : verify_installed)(command, &check);
	}
	sdc_json_string(&command->json, command->json.root, "smoke", smoke_outcome(&check, status));
	sdc_source_unload(&loaded);
	return status;
}

static enum sidecar_status run(struct sdc_command *command)
{
	if (sdc_has_option(&command->options, SDC_OPT_CHECKSUMS))
		return sdc_command_checksums(command);
	if (!sdc_has_option(&command->options, SDC_OPT_NO_REGISTRY))
		return verify_by_registry(command);
	sdc_json_string(&command->json, command->json.root, "smoke", "skipped");
	return sdc_command_verify_signature(command);
}

const struct sdc_verb sdc_verb_verify = {
	.name = "verify",
	.purpose = "check a release before upload, or an installed package",
	.help = "Usage: sidecar verify --release [--no-smoke] [--signers FILE] [--policy FILE]\n"
		"       sidecar verify --release --no-registry --signers FILE [LIST]\n"
		"       sidecar verify DIR [--no-smoke]\n"
		"       sidecar verify --checksums LIST [FILE...]\n\n"
		"With --release it holds the checksum list, the manifest, the zip and every\n"
		"member to the registry, runs the smoke test from the archive's own bytes, and\n"
		"only then prints the upload command. With --policy, signed receipts must show\n"
		"the full tests, and then stand in for the smoke test where there is no GPU.\n"
		"With DIR it makes the host's start-up check. With --checksums it holds the\n"
		"FILEs, or all that LIST names, to that list alone.\n\n"
		"  sidecar verify --release --registry build/host\n"
		"  sidecar verify backends/rowops --registry ./engine\n",
	.options = SDC_SHARED_OPTIONS | SDC_TAKES(SDC_OPERAND) | SDC_TAKES(SDC_OPT_RELEASE) |
		SDC_TAKES(SDC_OPT_NO_SMOKE) | SDC_TRIAL_OPTIONS | SDC_TAKES(SDC_OPT_TAG) |
		SDC_TAKES(SDC_OPT_CHECKSUMS) | SDC_POLICY_OPTIONS | SDC_TAKES(SDC_OPT_NO_REGISTRY),
	.run = run,
};
