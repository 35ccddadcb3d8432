/* `sidecar diff`: compares two zip files and explains how they differ. */
#ifndef SDC_VERIFY_DIFF_DIFF_H
#define SDC_VERIFY_DIFF_DIFF_H

#include "common/report.h"

struct sdc_difference {
	/* added, removed, changed, unreadable, compression, metadata, order or container */
	const char *kind;
	const char *member; /* NULL for the archive as a whole */
	const char *detail;

	/*
	 * Set if this is a difference inside a library, and NULL otherwise. Such differences follow
	 * the one that reports the library as changed.
	 */
	const char *part_kind; /* "section" or "target" */
	const char *part; /* its name, such as ".text" or "sm_90" */
};

struct sdc_diff_request {
	const char *first, *second; /* the paths of the zips */
	void (*listener)(void *context, const struct sdc_difference *difference);
	void *context;
};

/*
 * Calls the listener for each difference. Returns SIDECAR_OK if the files are identical byte for
 * byte, SIDECAR_RELEASE_MISMATCH if they are not, or the error that kept them from being read.
 */
enum sidecar_status sdc_diff(const struct sdc_diff_request *request, struct sdc_report *report);

#endif
