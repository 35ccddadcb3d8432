/* Converts a file of trusted keys to the allowed_signers format that ssh-keygen reads. */
#include <stdio.h>
#include <string.h>

#include "common/tools/text_file.h"
#include "release/signature.h"

#define SIGNERS_LIMIT (4 * MIB)

/* Every public key starts with the 32-bit length of a short name, so its base64 starts so. */
#define KEY_START "AAAA"

static bool has_key(const char *line)
{
	return strstr(line, " " KEY_START) || strstr(line, "\t" KEY_START);
}

/* Whether the line is "type base64" as in a .pub file, with no principal before it. */
static bool is_plain_key(const char *line)
{
	const char *second = line + strcspn(line, " \t");

	return (sdc_starts_with(line, "ssh-") || sdc_starts_with(line, "ecdsa-") ||
		       sdc_starts_with(line, "sk-")) &&
		sdc_starts_with(second + strspn(second, " \t"), KEY_START);
}

static enum sidecar_status parse_lines(
	char *text, struct sdc_signers *signers, struct sdc_report *report)
{
	for (size_t number = 1; text; number++) {
		char *line = strsep(&text, "\n");

		line[strcspn(line, "\r")] = '\0';
		line += strspn(line, " \t");
		if (!line[0] || line[0] == '#')
			continue;
		if (!has_key(line))
			return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, signers->path,
				"line %zu holds no SSH public key" SDC_FIX
				"give one on each line, as in a .pub or allowed_signers file",
				number);
		sdc_text_printf(&signers->lines, "%s%s\n", is_plain_key(line) ? "* " : "", line);
	}
	if (signers->lines.failed)
		return sdc_fail_memory(report);
	if (signers->lines.length == 0)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, signers->path,
			"holds no key, so nobody could sign" SDC_FIX
			"add the signers' public keys");
	return SIDECAR_OK;
}

enum sidecar_status sdc_signers_read(
	const char *path, struct sdc_signers *signers, struct sdc_report *report)
{
	struct sdc_text text = { 0 };
	enum sidecar_status status = sdc_text_file_read(path, SIGNERS_LIMIT, &text, report);

	snprintf(signers->path, sizeof(signers->path), "%s", path);
	if (status == SIDECAR_OK && strlen(text.data) != text.length)
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"has NUL bytes, as UTF-16 does" SDC_FIX "save it as UTF-8");
	if (status == SIDECAR_OK && strstr(text.data, " PRIVATE KEY-----"))
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"is a private key" SDC_FIX "name the .pub file beside it");
	if (status == SIDECAR_OK)
		status = parse_lines(text.data, signers, report);
	sdc_text_free(&text);
	return status;
}

void sdc_signers_free(struct sdc_signers *signers)
{
	sdc_text_free(&signers->lines);
}
