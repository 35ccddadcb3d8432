/*
 * Runs ssh-keygen. Only its exit status decides whether a signature is good; its output is used to
 * choose our message. The file is always passed on standard input, because with a path ssh-keygen
 * may keep an old .sig file and still exit with 0.
 */
#include "release/signature.h"

#include <stdio.h>
#include <string.h>

#include "common/scratch.h"
#include "common/tools/run_program.h"

#define SIGNATURE_LIMIT MIB
#define SIGNATURE_START "-----BEGIN SSH SIGNATURE-----"

struct keygen_session {
	const struct sdc_signed_file *file;
	struct sdc_report *report;
	char scratch[SDC_PATH_MAX], signature[SDC_PATH_MAX], signers[SDC_PATH_MAX];
	struct sdc_printed printed;
	int finder_signal; /* the signal of which find-principals has died, or 0 */
};

static enum sidecar_status report_crash(const struct keygen_session *session, int signal)
{
	return sdc_fail(session->report, SIDECAR_IO_ERROR, session->file->path,
		"ssh-keygen died of signal %d (%s), which is this machine's fault and not the "
		"signature's" SDC_FIX "update OpenSSH, or do this step on another machine",
		signal, sdc_os_signal_text(signal).text);
}

static enum sidecar_status run_keygen(struct keygen_session *session, const char *const *argv)
{
	int error = sdc_run_filter(argv, session->file->bytes, &session->printed);

	if (error == ENOENT)
		return sdc_fail(session->report, SIDECAR_IO_ERROR, session->file->path,
			"signatures need ssh-keygen, which is not in PATH" SDC_FIX
			"install OpenSSH's client, or do this step on another machine");
	if (error)
		return sdc_fail_errno(session->report, error, "ssh-keygen", "run it");
	if (session->printed.signal && strcmp(argv[2], "find-principals") != 0)
		return report_crash(session, session->printed.signal);
	if (!session->printed.succeeded &&
		strstr(session->printed.errors.data, "usage: ssh-keygen"))
		return sdc_fail(session->report, SIDECAR_IO_ERROR, session->file->path,
			"this ssh-keygen is too old for signatures" SDC_FIX
			"install OpenSSH 8.2 or later");
	return SIDECAR_OK;
}

#define KEYGEN(session, ...) \
	run_keygen(session, (const char *const[]){ "ssh-keygen", "-Y", __VA_ARGS__, NULL })

/* Writes @text to the file @name in the session's temporary folder, and sets @path to it. */
static enum sidecar_status write_temporary(struct keygen_session *session, char path[SDC_PATH_MAX],
	const char *name, const struct sdc_text *text)
{
	enum sidecar_status status = SIDECAR_OK;

	if (!session->scratch[0])
		status = sdc_scratch_make(session->scratch, session->report);
	if (status == SIDECAR_OK)
		status = sdc_join_path(path, session->scratch, name, session->report);
	return status == SIDECAR_OK ? sdc_replace_file(path, text, session->report) : status;
}

static void end_session(struct keygen_session *session)
{
	sdc_printed_free(&session->printed);
	sdc_scratch_remove(session->scratch);
}

static enum sidecar_status report_bad_signature(const struct keygen_session *session)
{
	const struct sdc_signed_file *file = session->file;
	const char *errors = session->printed.errors.data;

	if (strstr(errors, "namespace does not match"))
		return sdc_fail(session->report, SIDECAR_SIGNATURE_INVALID, file->path,
			"its signature was made in another namespace than \"%s\", and so for "
			"another purpose" SDC_FIX "sign it with `sidecar sign`",
			file->space);
	if (!strstr(errors, "incorrect signature"))
		return sdc_fail(session->report, SIDECAR_SIGNATURE_INVALID, file->path,
			"its signature is damaged (ssh-keygen: %.300s)" SDC_FIX
			"get the .sig file again",
			errors);
	return sdc_fail(session->report, SIDECAR_SIGNATURE_INVALID, file->path,
		"its signature is of other bytes, so it was changed after it was signed" SDC_FIX
		"%s",
		strstr(file->bytes->data, "\r\n")
			? "it has CRLF line ends: if git made them, mark it -text in .gitattributes"
			: "get the file and its .sig again, or have it made and signed anew");
}

/*
 * Checks that the signature is valid for these bytes and this namespace, and sets @signer to its
 * key. It does not check whether that key is trusted.
 */
static enum sidecar_status verify_signature(
	struct keygen_session *session, const struct sdc_text *signature, struct sdc_signer *signer)
{
	enum sidecar_status status =
		write_temporary(session, session->signature, "signature", signature);
	const char *key;

	if (status == SIDECAR_OK)
		status = KEYGEN(session, "check-novalidate", "-n", session->file->space, "-s",
			session->signature);
	if (status != SIDECAR_OK)
		return status;
	if (!session->printed.succeeded)
		return report_bad_signature(session);
	key = strstr(session->printed.output.data, " with ");
	key = key ? key + strlen(" with ") : "a key";
	snprintf(signer->text, sizeof(signer->text), "%.*s", (int)strcspn(key, "\r\n"), key);
	return SIDECAR_OK;
}

/* Sets @principal to the first of the @names for which the session's signers accept the signature.
 */
static enum sidecar_status try_names(
	struct keygen_session *session, struct sdc_text *names, struct sdc_text *principal)
{
	enum sidecar_status status = names->failed ? sdc_fail_memory(session->report) : SIDECAR_OK;

	for (char *rest = names->data; status == SIDECAR_OK && !principal->data && rest && *rest;) {
		const char *name = strsep(&rest, ",\r\n");

		status = KEYGEN(session, "verify", "-n", session->file->space, "-f",
			session->signers, "-s", session->signature, "-I", name);
		if (status == SIDECAR_OK && session->printed.succeeded)
			sdc_text_printf(principal, "%s", name);
		if (principal->failed)
			status = sdc_fail_memory(session->report);
	}
	return status;
}

static void append_first_field(struct sdc_text *names, const char *line)
{
	for (const char *end = line + sdc_signers_field_length(line); line < end; line++) {
		if (*line != '"')
			sdc_text_append(names, line, 1);
	}
}

/*
 * Sets @principal to a name that the allowed_signers @lines accept the signature for, if there is
 * one. Once find-principals has crashed, as OpenSSH 8.7's does, it tries the first line's names.
 */
static enum sidecar_status find_principal(
	struct keygen_session *session, const struct sdc_text *lines, struct sdc_text *principal)
{
	enum sidecar_status status = write_temporary(session, session->signers, "signers", lines);
	struct sdc_text names = { 0 };

	if (status == SIDECAR_OK && !session->finder_signal) {
		status = KEYGEN(session, "find-principals", "-f", session->signers, "-s",
			session->signature);
		session->finder_signal = session->printed.signal;
	}
	if (status != SIDECAR_OK)
		return status;
	if (session->finder_signal)
		append_first_field(&names, lines->data);
	else if (session->printed.succeeded)
		sdc_text_append(
			&names, session->printed.output.data, session->printed.output.length);
	status = try_names(session, &names, principal);
	sdc_text_free(&names);
	return status;
}

/* Sets *why if ssh-keygen has just said why it refused a line. */
static void note_refusal(const struct keygen_session *session, const char **why)
{
	const char *errors = session->printed.errors.data;

	if (strstr(errors, "not permitted for use in signature namespace"))
		*why = " for this namespace";
	else if (strstr(errors, "expired") || strstr(errors, "not yet valid"))
		*why = " at this date";
	else if (strstr(errors, "invalid key") || strstr(errors, "bad options"))
		*why = " (ssh-keygen cannot read one of its lines)";
}

/*
 * If the file as a whole gives no principal, each line may have to be tried by itself:
 * find-principals stops at the first line that has the key, although only a later one may allow it
 * for this namespace.
 */
static enum sidecar_status search_signers(struct keygen_session *session,
	const struct sdc_text *lines, struct sdc_text *principal, const char **why)
{
	enum sidecar_status status = find_principal(session, lines, principal);

	if (status != SIDECAR_OK)
		return status;
	note_refusal(session, why);
	if (!session->finder_signal && !strstr(session->printed.errors.data, "namespace"))
		return SIDECAR_OK;
	for (char *at = lines->data; status == SIDECAR_OK && !principal->data && *at;) {
		struct sdc_text line = { .data = at, .length = strcspn(at, "\n") + 1 };

		status = find_principal(session, &line, principal);
		if (status == SIDECAR_OK)
			note_refusal(session, why);
		at += line.length;
	}
	return status;
}

/* `verify -r` fails in the same way for a revoked key and a damaged list. This tells them apart. */
static enum sidecar_status check_readable(
	struct keygen_session *session, const struct sdc_revocations *list, const char *copy)
{
	char converted[SDC_PATH_MAX];
	const char *const query[] = { "ssh-keygen", "-Q", "-f", copy, NULL };
	const char *const convert[] = { "ssh-keygen", "-k", "-f", converted, copy, NULL };
	enum sidecar_status status =
		sdc_join_path(converted, session->scratch, "krl", session->report);

	if (status == SIDECAR_OK)
		status = run_keygen(session, list->is_krl ? query : convert);
	if (status != SIDECAR_OK || session->printed.succeeded)
		return status;
	return sdc_fail(session->report, SIDECAR_UNREADABLE_INPUT, list->path,
		"has revocations that ssh-keygen cannot read, so no key is trusted (%.300s)" SDC_FIX
		"get the file again, or correct its keys",
		session->printed.errors.data);
}

/* Repeats the check that has just passed for @principal, now with a revocation list. */
static enum sidecar_status check_not_revoked(struct keygen_session *session,
	const struct sdc_revocations *list, const char *principal, const struct sdc_signer *key)
{
	char copy[SDC_PATH_MAX];
	enum sidecar_status status = write_temporary(session, copy, "revoked", &list->bytes);

	if (status == SIDECAR_OK)
		status = KEYGEN(session, "verify", "-n", session->file->space, "-f",
			session->signers, "-s", session->signature, "-I", principal, "-r", copy);
	if (status != SIDECAR_OK || session->printed.succeeded)
		return status;
	status = check_readable(session, list, copy);
	if (status != SIDECAR_OK)
		return status;
	return sdc_fail(session->report, SIDECAR_SIGNATURE_INVALID, session->file->path,
		"is signed by %s, which is revoked in %s" SDC_FIX
		"have it made again and signed with another key",
		key->text, list->path);
}

static enum sidecar_status report_not_allowed(const struct keygen_session *session,
	const struct sdc_signers *signers, const struct sdc_signer *key, const char *why)
{
	/* Only find-principals can match a certificate's names against a pattern. */
	if (session->finder_signal && strstr(key->text, "-CERT "))
		return report_crash(session, session->finder_signal);
	return sdc_fail(session->report, SIDECAR_SIGNATURE_INVALID, session->file->path,
		"is signed by %s, which is not an allowed signer in %s%s" SDC_FIX
		"have an allowed signer sign it, or add that key if you trust it and it is not "
		"revoked",
		key->text, signers->path, why);
}

static enum sidecar_status check_signer(struct keygen_session *session,
	const struct sdc_signers *signers, struct sdc_signer *signer)
{
	const struct sdc_signer key = *signer;
	struct sdc_text principal = { 0 };
	const char *why = "";
	enum sidecar_status status = signers->lines.length
		? search_signers(session, &signers->lines, &principal, &why)
		: SIDECAR_OK;

	if (status == SIDECAR_OK && !principal.data)
		return report_not_allowed(session, signers, &key, why);
	for (size_t i = 0; status == SIDECAR_OK && i < signers->revoked_count; i++)
		status = check_not_revoked(session, &signers->revoked[i], principal.data, &key);
	if (status == SIDECAR_OK && strcmp(principal.data, "*") != 0)
		snprintf(signer->text, sizeof(signer->text), "%.199s (%.150s)", principal.data,
			key.text);
	sdc_text_free(&principal);
	return status;
}

enum sidecar_status sdc_signature_path(
	char out[SDC_PATH_MAX], const char *path, struct sdc_report *report)
{
	if (snprintf(out, SDC_PATH_MAX, "%s.sig", path) >= SDC_PATH_MAX)
		return sdc_fail_errno(report, ENAMETOOLONG, path, "name its signature");
	return SIDECAR_OK;
}

static void append_without_cr(struct sdc_text *signature, const char *text)
{
	for (; text && *text; text++) {
		if (*text != '\r')
			sdc_text_append(signature, text, 1);
	}
}

/*
 * Reads the .sig file, dropping carriage returns and anything before its first line, such as a byte
 * order mark. ssh-keygen rejects those, and they are not part of what is signed.
 */
static enum sidecar_status read_signature(
	const struct sdc_signed_file *file, struct sdc_text *signature, struct sdc_report *report)
{
	struct sdc_text raw = { 0 };
	char path[SDC_PATH_MAX];
	const char *at = NULL;
	enum sidecar_status status = sdc_signature_path(path, file->path, report);

	if (status == SIDECAR_OK && sdc_os_access(path) == ENOENT)
		return sdc_fail(report, SIDECAR_SIGNATURE_INVALID, file->path,
			"is not signed: there is no %s beside it" SDC_FIX
			"get that file too, or make it with `sidecar sign`",
			sdc_base_name(path));
	if (status == SIDECAR_OK)
		status = sdc_read_file(path, SIGNATURE_LIMIT, &raw, report);
	if (status == SIDECAR_OK)
		at = strstr(raw.data, SIGNATURE_START);
	if (status == SIDECAR_OK && !at)
		status = sdc_fail(report, SIDECAR_SIGNATURE_INVALID, path,
			"is not an SSH signature" SDC_FIX
			"get it again, or make it with `sidecar sign`");
	append_without_cr(signature, at);
	sdc_text_free(&raw);
	return status;
}

enum sidecar_status sdc_signature_check(const struct sdc_signed_file *file,
	const struct sdc_signers *signers, struct sdc_signer *signer, struct sdc_report *report)
{
	struct keygen_session session = { file, .report = report };
	struct sdc_text signature = { 0 };
	enum sidecar_status status = read_signature(file, &signature, report);

	if (status == SIDECAR_OK)
		status = verify_signature(&session, &signature, signer);
	if (status == SIDECAR_OK && signers)
		status = check_signer(&session, signers, signer);
	sdc_text_free(&signature);
	end_session(&session);
	return status;
}

enum sidecar_status sdc_signature_make(const struct sdc_signed_file *file, const char *key,
	struct sdc_text *signature, struct sdc_signer *signer, struct sdc_report *report)
{
	struct keygen_session session = { file, .report = report };
	enum sidecar_status status = file->bytes->failed
		? sdc_fail_memory(report)
		: KEYGEN(&session, "sign", "-n", file->space, "-f", key);

	if (status == SIDECAR_OK && !session.printed.succeeded)
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, key,
			"ssh-keygen cannot sign with it (%.500s)" SDC_FIX
			"name a private key that only you can read, or the .pub file of one in "
			"your ssh-agent",
			session.printed.errors.data);
	if (status == SIDECAR_OK) {
		append_without_cr(signature, session.printed.output.data);
		status = verify_signature(&session, signature, signer);
	}
	end_session(&session);
	return status;
}

static bool is_unchanged_on_disk(const struct sdc_signed_file *file)
{
	struct sdc_report ignored = SDC_REPORT_INIT;
	struct sdc_text old = { 0 };
	bool same = sdc_read_file(file->path, file->bytes->length, &old, &ignored) == SIDECAR_OK &&
		old.length == file->bytes->length &&
		memcmp(old.data, file->bytes->data, old.length) == 0;

	sdc_text_free(&old);
	return same;
}

enum sidecar_status sdc_signed_commit(const struct sdc_signed_file *file, const char *key,
	struct sdc_output *outputs, size_t count, struct sdc_signer *signer,
	struct sdc_report *report)
{
	struct sdc_text signature = { 0 };
	char path[SDC_PATH_MAX];
	enum sidecar_status status = sdc_signature_path(path, file->path, report);
	bool stale =
		status == SIDECAR_OK && !key && !file->bytes->failed && !is_unchanged_on_disk(file);

	outputs[count] = outputs[count + 1] = (struct sdc_output)SDC_OUTPUT_INIT;
	if (status == SIDECAR_OK)
		status = sdc_output_text(&outputs[count], file->path, file->bytes, report);
	if (status == SIDECAR_OK && key)
		status = sdc_signature_make(file, key, &signature, signer, report);
	if (status == SIDECAR_OK && key)
		status = sdc_output_text(&outputs[count + 1], path, &signature, report);
	if (status == SIDECAR_OK)
		status = sdc_output_commit(outputs, count + (key ? 2 : 1), report);
	if (status == SIDECAR_OK && stale)
		status = sdc_remove_stale(path, report);
	sdc_output_close(&outputs[count]);
	sdc_output_close(&outputs[count + 1]);
	sdc_text_free(&signature);
	return status;
}
