/* `sidecar verify --release`, with its signature and its receipts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/targets.h"
#include "cli/policy.h"
#include "cli/verify.h"
#include "verify/release.h"
#include "verify/signed.h"

/* Findings that wait until it is known where they belong, and what they weigh. */
struct held {
	struct sdc_report report;
	struct finding {
		enum sdc_level level;
		struct sidecar_error error;
	} * findings;
	size_t count;
	bool lost;
	struct sdc_report *urgent; /* gets notes at once, such as that of a long wait; or NULL */
};

static void keep(void *context, enum sdc_level level, const struct sidecar_error *error)
{
	struct held *held = context;
	struct finding *findings;

	if (held->urgent && level == SDC_NOTE) {
		sdc_report_pass(held->urgent, level, error);
		return;
	}
	findings = sdc_grow(held->findings, held->count, sizeof(*findings));
	if (!findings) {
		held->lost = true;
		return;
	}
	held->findings = findings;
	findings[held->count++] = (struct finding){ level, *error };
}

static struct sdc_report *hold(struct held *held, struct sdc_report *urgent)
{
	*held = (struct held){ .report = SDC_REPORT_INIT, .urgent = urgent };
	held->report.listener = keep;
	held->report.context = held;
	return &held->report;
}

/* Passes the findings on, with none above the level @most. */
static void pass_on(struct held *held, enum sdc_level most, struct sdc_report *report)
{
	for (size_t i = 0; i < held->count; i++)
		sdc_report_pass(
			report, MIN(held->findings[i].level, most), &held->findings[i].error);
	if (held->lost)
		(void)sdc_fail_memory(report);
	free(held->findings);
}

static void add_word(struct sdc_text *line, const char *prefix, const char *word)
{
	char joined[SDC_PATH_MAX + 8];

	snprintf(joined, sizeof(joined), "%s%s", prefix, word);
	sdc_text_printf(line, " ");
	sdc_text_shell_word(line, joined);
}

/* gh takes # in a path for a label and expands patterns; and we print no control character. */
static bool can_be_uploaded(const char *path)
{
	char shown[SDC_PATH_MAX];

	sdc_printable(shown, sizeof(shown), path);
	return !strpbrk(path, "#*?[") && strcmp(shown, path) == 0;
}

static enum sidecar_status show_upload(struct sdc_command *command,
	const struct sdc_registry *registry, const struct sdc_release *release)
{
	const char *tag = sdc_option(&command->options, SDC_OPT_TAG);
	struct sdc_text line = { 0 };

	if (tag && (tag[0] == '-' || strlen(tag) >= SIDECAR_NAME_SIZE))
		return sdc_fail(&command->report, SIDECAR_USAGE, NULL,
			"--tag takes a Git tag, and %.80s is none", tag);
	if (!can_be_uploaded(release->paths[SDC_ARCHIVE])) {
		sdc_warn(&command->report, SIDECAR_USAGE, release->paths[SDC_ARCHIVE],
			"gh would misread this path, so no upload command is given" SDC_FIX
			"move the release to another folder");
		return SIDECAR_OK;
	}
	sdc_text_printf(&line, "gh release upload");
	add_word(&line, !tag && strchr(SDC_DIGITS, registry->version[0]) ? "v" : "",
		tag ? tag : registry->version);
	for (enum sdc_part part = SDC_ARCHIVE; part < SDC_PARTS; part++) {
		if (sdc_release_has(release, part))
			add_word(&line, release->paths[part][0] == '-' ? "./" : "",
				release->paths[part]);
	}
	if (line.failed) {
		sdc_text_free(&line);
		return sdc_fail_memory(&command->report);
	}
	sdc_command_add_text(command, command->json.root, "upload_command", line.data);
	sdc_say(command, "%s", line.data);
	sdc_text_free(&line);
	return SIDECAR_OK;
}

/* Without --signers nobody is trusted, but a stale signature must still not be uploaded. */
static enum sidecar_status check_signature(struct sdc_command *command,
	const struct sdc_release *release, struct sdc_signer *signer, struct sdc_report *report)
{
	const char *path = sdc_option(&command->options, SDC_OPT_SIGNERS);
	const char *list = release->paths[SDC_CHECKSUMS];
	struct sdc_signers signers = { 0 };
	struct sdc_signer anyone;
	enum sidecar_status status;
	struct held held;
	bool unchecked;

	if (!sdc_release_has(release, SDC_CHECKSUMS) ||
		(!path && !sdc_release_has(release, SDC_SIGNATURE)))
		return SIDECAR_OK;
	if (path) {
		status = sdc_signers_read(path, &signers, report);
		if (status == SIDECAR_OK)
			status = sdc_list_check_signature(list, &signers, signer, report);
		sdc_signers_free(&signers);
		return status;
	}
	status = sdc_list_check_signature(list, NULL, &anyone, hold(&held, NULL));
	unchecked = status == SIDECAR_IO_ERROR;
	pass_on(&held, unchecked ? SDC_WARNING : SDC_ERROR, report);
	if (status == SIDECAR_OK)
		sdc_note(report, list,
			"is signed by %s" SDC_FIX "only --signers checks who that is", anyone.text);
	return unchecked ? SIDECAR_OK : status;
}

static void note_gate(void *context, const char *name, int device, enum sidecar_status status)
{
	(void)name;
	(void)device;
	(void)status;
	*(bool *)context = true;
}

/* Where there is a GPU for the package, it is the smoke test that counts. */
static bool has_no_device(const struct sdc_verification *check, enum sidecar_status status)
{
	const struct sidecar_record *cuda = check->registry->cuda;
	unsigned capability = check->result.gpu.capability;
	struct sdc_targets targets;

	if (status == SIDECAR_UNSUPPORTED_PLATFORM)
		return true;
	return sdc_exit_code(status) == 3 && cuda && sdc_targets_parse(cuda->name, &targets) &&
		(capability == 0 || !sdc_targets_run_on(&targets, capability));
}

static enum sidecar_status check_package(struct sdc_command *command,
	struct sdc_verification *check, const struct sdc_release *release, bool smoke,
	bool qualified)
{
	struct sdc_trial_settings settings = { 0 };
	bool trial_began = false;
	enum sidecar_status status;
	struct held held;

	if (smoke)
		settings = *check->settings;
	/*
	 * The trial's first gate comes only once every byte has matched and the audit has passed.
	 */
	settings.watcher = (struct sdc_watcher){ note_gate, &trial_began };
	status = sdc_verify_release(check->registry, release, command->threads,
		smoke ? &settings : NULL, &check->result, hold(&held, &command->report));
	check->by_receipt = qualified && trial_began && has_no_device(check, status);
	pass_on(&held, check->by_receipt ? SDC_NOTE : SDC_ERROR, &command->report);
	return check->by_receipt ? SIDECAR_OK : status;
}

enum sidecar_status sdc_command_verify_release(
	struct sdc_command *command, struct sdc_verification *check)
{
	struct sdc_acceptance acceptance = { 0 };
	struct sdc_signer signer = { "" };
	struct sdc_release release;
	struct held proofs;
	enum sidecar_status proven,
		status = sdc_release_locate(&release, check->registry,
			sdc_option(&command->options, SDC_OPT_DIST), &command->report);

	if (status != SIDECAR_OK)
		return status;
	/* These decide whether package code runs; but wrong bytes are the better reason to give. */
	proven = check_signature(command, &release, &signer, hold(&proofs, NULL));
	proven = sdc_worse(
		proven, sdc_command_policy(command, check->registry, &acceptance, &proofs.report));
	status = check_package(command, check, &release, check->settings && proven == SIDECAR_OK,
		acceptance.count > 0);
	pass_on(&proofs, SDC_ERROR, &command->report);
	status = sdc_worse(sdc_worse(status, proven), command->report.verdict.status);
	if (status == SIDECAR_OK && signer.text[0]) {
		sdc_command_add_text(command, command->json.root, "signer", signer.text);
		sdc_say(command, "the release is signed by %s", signer.text);
	}
	if (status == SIDECAR_OK) {
		sdc_command_show_receipts(command, &acceptance);
		sdc_json_string(&command->json, command->json.root, "trusted", "registry");
		sdc_verification_conclude(command, check->registry->release, check);
	}
	free(acceptance.items);
	if (status == SIDECAR_OK && check->settings)
		status = show_upload(command, check->registry, &release);
	return status;
}

enum sidecar_status sdc_command_verify_signature(struct sdc_command *command)
{
	const uint64_t taken = SDC_BASIC_OPTIONS | SDC_TAKES(SDC_OPERAND) |
		SDC_TAKES(SDC_OPT_RELEASE) | SDC_TAKES(SDC_OPT_NO_REGISTRY) |
		SDC_TAKES(SDC_OPT_SIGNERS) | SDC_TAKES(SDC_OPT_DIST) | SDC_TAKES(SDC_OPT_NO_SMOKE);
	const struct sdc_options *options = &command->options;
	const char *list = sdc_option(options, SDC_OPERAND);
	struct sdc_report *report = &command->report;
	struct sdc_signers signers = { 0 };
	struct sdc_signer signer;
	char found[SDC_PATH_MAX];
	size_t count = 0;
	enum sidecar_status status =
		sdc_options_exclude(options, ~taken, SDC_OPT_NO_REGISTRY, report);

	if (status == SIDECAR_OK)
		status = sdc_options_need(
			options, SDC_TAKES(SDC_OPT_NO_REGISTRY), SDC_OPT_SIGNERS, report);
	if (status == SIDECAR_OK && options->given[SDC_OPERAND].count > 1)
		status = sdc_fail(report, SIDECAR_USAGE, NULL, "name one checksum list at a time");
	if (status == SIDECAR_OK && !list) {
		status = sdc_list_find(found, sdc_option(options, SDC_OPT_DIST), report);
		list = found;
	}
	if (status == SIDECAR_OK)
		status = sdc_signers_read(sdc_option(options, SDC_OPT_SIGNERS), &signers, report);
	if (status == SIDECAR_OK)
		status = sdc_verify_by_signature(
			list, &signers, command->threads, &signer, &count, report);
	sdc_signers_free(&signers);
	if (status != SIDECAR_OK)
		return status;
	sdc_json_string(&command->json, command->json.root, "trusted", "signature");
	sdc_command_add_text(command, command->json.root, "signer", signer.text);
	sdc_conclude(command,
		"%s: its %zu file%s as %s signed them; only that signature was trusted: no "
		"registry was read, and no package code ran",
		list, count, count == 1 ? " is" : "s are", signer.text);
	return SIDECAR_OK;
}
