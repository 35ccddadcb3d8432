/* The source tree: its commit, whether it is dirty, and the fingerprints of paths in it. */
#ifndef SDC_VERIFY_QUALIFY_TREE_H
#define SDC_VERIFY_QUALIFY_TREE_H

#include "verify/qualify/receipt.h"
#include "verify/qualify/suite.h"

#define SDC_DEFAULT_WORK "qualify-work"

struct sdc_tree {
	const struct sdc_suite *suite;
	char top[SDC_PATH_MAX]; /* "" unless git can read it */
	char why_not[300]; /* why git cannot */
	char commit[65];
	enum sdc_tree_state state;
};

/* Asks git about the tree that the suite is in. To have no git, or no checkout, is no failure. */
enum sidecar_status sdc_tree_read(
	const struct sdc_suite *suite, struct sdc_tree *tree, struct sdc_report *report);

/*
 * Hashes the names and bytes of the files at one of the suite's paths. A checkout and a plain copy
 * of it give the same. A file that git does not track yet makes the tree dirty.
 */
enum sidecar_status sdc_tree_fingerprint(struct sdc_tree *tree, const char *source,
	struct sdc_digest *fingerprint, struct sdc_report *report);

#endif
