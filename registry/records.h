/* A registry as bare bytes: its records, from the first to SIDECAR_END, and nothing else. */
#ifndef SDC_REGISTRY_RECORDS_H
#define SDC_REGISTRY_RECORDS_H

#include <stdbool.h>

#include "common/report.h"

/* Whether @bytes begin as a record of any version does. */
bool sdc_records_begin(const void *bytes, size_t size);

/*
 * Sees that @bytes are whole rows, of which the last and no other is SIDECAR_END. They need not be
 * aligned. @path, which may be NULL, is for messages.
 */
enum sidecar_status sdc_records_check(
	const void *bytes, size_t size, const char *path, struct sdc_report *report);

/* The same, and gives a copy for the caller to free. */
enum sidecar_status sdc_records_copy(const void *bytes, size_t size, const char *path,
	struct sidecar_record **records, struct sdc_report *report);

#endif
