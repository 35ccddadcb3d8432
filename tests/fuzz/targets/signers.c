/* Files of allowed signers, and revocation lists. */
#include "release/signers.h"

#include <string.h>

#include "tests/fuzz/fuzz.h"

/* ssh-keygen takes a line's first field for names, so a restriction there would be ignored. */
static void require_names_first(const char *line)
{
	static const char *const restrictions[] = { "@revoked ", "cert-authority ",
		"namespaces=", "valid-after=", "valid-before=" };
	size_t length = sdc_signers_field_length(line);

	REQUIRE(length > 0 && line[0] != '#' && line[length] != '\n');
	for (size_t i = 0; i < ARRAY_LEN(restrictions); i++)
		REQUIRE(strncasecmp(line, restrictions[i], strlen(restrictions[i])) != 0);
}

static size_t count_lines(const struct sdc_text *text)
{
	size_t count = 0;

	for (size_t i = 0; text->data && i < text->length; i++)
		count += text->data[i] == '\n';
	return count;
}

static size_t count_revoked(const struct sdc_signers *signers)
{
	return signers->revoked_count ? count_lines(&signers->revoked->bytes) : 0;
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	const char *path = fuzz_file(data, size)->path;
	struct sdc_signers signers = { 0 }, list = { 0 };
	struct sdc_report quiet = SDC_REPORT_INIT;
	enum sidecar_status status = sdc_signers_read(path, &signers, report);

	for (const char *line = signers.lines.data; status == SIDECAR_OK && line && *line;
		line = strchr(line, '\n') + 1)
		require_names_first(line);
	/* Read as a revocation list, the same file loses no key and allows none. */
	if (sdc_signers_revoke(path, &list, &quiet) == SIDECAR_OK && status == SIDECAR_OK)
		REQUIRE(count_revoked(&list) ==
			count_lines(&signers.lines) + count_revoked(&signers));
	REQUIRE(list.lines.length == 0);
	sdc_signers_free(&signers);
	sdc_signers_free(&list);
	return status;
}
