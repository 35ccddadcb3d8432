/* Says why two zips differ. */
#ifndef SDC_VERIFY_DIFF_DIFF_H
#define SDC_VERIFY_DIFF_DIFF_H

#include "common/report.h"

struct sdc_difference {
	/* added, removed, changed, unreadable, compression, metadata, order or container */
	const char *kind;
	const char *member; /* NULL for the archive as a whole */
	const char *detail;

	/* Only for a part of the library whose change has just been told: */
	const char *part_kind; /* section or target */
	const char *part;
};

struct sdc_diff_request {
	const char *first, *second;
	void (*listener)(void *context, const struct sdc_difference *difference);
	void *context;
};

/* SIDECAR_OK for identical bytes, and otherwise SIDECAR_RELEASE_MISMATCH. */
enum sidecar_status sdc_diff(const struct sdc_diff_request *request, struct sdc_report *report);

#endif
