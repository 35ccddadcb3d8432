/* Checksum lists. */
#include "release/checksums.h"

#include "tests/fuzz/fuzz.h"

static bool some_exist(const void *context, const char *name)
{
	(void)context;
	return name[0] % 2 == 0;
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	struct sdc_checksums list = { 0 };
	enum sidecar_status status = sdc_checksums_parse(data, size, "input", &list, report);

	REQUIRE(status != SIDECAR_OK || list.count <= size / 64);
	if (status == SIDECAR_OK && list.count > 0)
		sdc_checksums_choose_names(&list, some_exist, NULL);
	/* No entry is lost: its name finds its checksum, or finds that two disagree. */
	for (size_t i = 0; status == SIDECAR_OK && i < list.count; i++) {
		const struct sdc_checksum *entry = &list.entries[i], *rival;
		const struct sdc_checksum *found = sdc_checksums_find(&list, entry->name, &rival);

		REQUIRE(found && (rival || sdc_digest_equal(&found->sha256, &entry->sha256)));
	}
	sdc_checksums_free(&list);
	return status;
}
