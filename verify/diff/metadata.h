/* Describes how the headers of two zip entries, or of two archives, differ. */
#ifndef SDC_VERIFY_DIFF_METADATA_H
#define SDC_VERIFY_DIFF_METADATA_H

#include "common/text.h"
#include "release/zip/central_directory.h"

/* Each appends its description to @detail, or nothing if there is no such difference. */
void sdc_describe_compression(
	const struct sdc_zip_entry *a, const struct sdc_zip_entry *b, struct sdc_text *detail);
void sdc_describe_metadata(
	const struct sdc_zip_entry *a, const struct sdc_zip_entry *b, struct sdc_text *detail);
void sdc_describe_container(
	const struct sdc_archive *a, const struct sdc_archive *b, struct sdc_text *detail);

#endif
