/* Manifests, and so the strict JSON reader. */
#include "release/manifest.h"

#include <string.h>

#include "common/tools/json.h"
#include "tests/fuzz/fuzz.h"

static size_t count_values(const cJSON *item)
{
	size_t count = 1;

	for (item = item->child; item; item = item->next)
		count += count_values(item);
	return count;
}

/* By cJSON's own comparison, which passes over a repeated key; the count does not. */
static void require_same_meaning(const struct sdc_text *text, const struct sdc_text *written)
{
	cJSON *found = cJSON_ParseWithOpts(text->data, NULL, true);
	cJSON *expected = cJSON_Parse(written->data);

	REQUIRE(strlen(text->data) == text->length && cJSON_Compare(found, expected, true));
	REQUIRE(count_values(found) == count_values(expected));
	cJSON_Delete(expected);
	cJSON_Delete(found);
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	const struct sdc_archive_summary facts = { .size = 1000 };
	const struct sdc_registry *registry = fuzz_package();
	struct sdc_text text = { 0 }, written = { 0 };
	struct sdc_release release;
	enum sidecar_status status = sdc_release_locate(&release, registry, "dist", report);

	sdc_text_append(&text, data, size);
	REQUIRE(status == SIDECAR_OK && !text.failed);
	status = sdc_manifest_check(registry, &release, &facts, &text, report);
	if (status == SIDECAR_OK) {
		sdc_manifest_write(registry, &release, &facts, &written);
		require_same_meaning(&text, &written);
	}
	sdc_text_free(&written);
	sdc_text_free(&text);
	return status;
}
