/*
 * A fingerprint covers a link's text, not the file that it leads to. So a link among the sources
 * must lead into a source path, or that file could change without making the receipt stale.
 */
#ifndef SDC_VERIFY_QUALIFY_LINKS_H
#define SDC_VERIFY_QUALIFY_LINKS_H

#include "verify/qualify/suite.h"

struct sdc_link_check {
	const struct sdc_suite *suite;
	const char *root; /* the real path of the source path that holds the links */
	const cJSON *own; /* one test's source paths, which count besides the suite's */
	bool needs_own; /* set once a link leads into only those */
};

/* A link that leads nowhere is accepted: it is checked again wherever the receipt is. */
enum sidecar_status sdc_link_check(
	struct sdc_link_check *check, const char *link, struct sdc_report *report);

#endif
