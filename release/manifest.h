/* The manifest: the registry and the zip, described for people and other tools. */
#ifndef SDC_RELEASE_MANIFEST_H
#define SDC_RELEASE_MANIFEST_H

#include "release/release.h"

#define SDC_MANIFEST_LIMIT (512 * MIB)

void sdc_manifest_write(const struct sdc_registry *registry, const struct sdc_release *release,
	const struct sdc_archive_facts *archive, struct sdc_text *text);

/* Requires @text to say exactly what sdc_manifest_write() would, in any layout. */
enum sidecar_status sdc_manifest_check(const struct sdc_registry *registry,
	const struct sdc_release *release, const struct sdc_archive_facts *archive,
	const struct sdc_text *text, struct sdc_report *report);

/* The zip's size as @text has it, or 0. It is unchecked, and fit only for a message. */
uint64_t sdc_manifest_claimed_size(const struct sdc_text *text);

#endif
