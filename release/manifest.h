/* The manifest: a JSON description of the registry and the zip, for people and other tools. */
#ifndef SDC_RELEASE_MANIFEST_H
#define SDC_RELEASE_MANIFEST_H

#include "release/release.h"

#define SDC_MANIFEST_LIMIT (512 * MIB)

void sdc_manifest_write(const struct sdc_registry *registry, const struct sdc_release *release,
	const struct sdc_archive_summary *archive, struct sdc_text *text);

/* Whether @text is that, byte for byte. This is quicker than sdc_manifest_check(). */
bool sdc_manifest_is_as_written(const struct sdc_registry *registry,
	const struct sdc_release *release, const struct sdc_archive_summary *archive,
	const struct sdc_text *text);

/* Fails unless @text is the JSON that sdc_manifest_write() gives, apart from formatting. */
enum sidecar_status sdc_manifest_check(const struct sdc_registry *registry,
	const struct sdc_release *release, const struct sdc_archive_summary *archive,
	const struct sdc_text *text, struct sdc_report *report);

/* The zip's size according to @text, or 0. It is not verified, so use it only in messages. */
uint64_t sdc_manifest_claimed_size(const struct sdc_registry *registry,
	const struct sdc_release *release, const struct sdc_text *text);

#endif
