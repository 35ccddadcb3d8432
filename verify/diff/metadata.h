/* Puts into words how two entries differ, apart from their contents. */
#ifndef SDC_VERIFY_DIFF_METADATA_H
#define SDC_VERIFY_DIFF_METADATA_H

#include "common/text.h"
#include "release/zip/central_directory.h"

/* Each appends to @how, and appends nothing where there is no such difference. */
void sdc_describe_compression(
	const struct sdc_entry *a, const struct sdc_entry *b, struct sdc_text *how);
void sdc_describe_metadata(
	const struct sdc_entry *a, const struct sdc_entry *b, struct sdc_text *how);
void sdc_describe_container(
	const struct sdc_archive *a, const struct sdc_archive *b, struct sdc_text *how);

#endif
