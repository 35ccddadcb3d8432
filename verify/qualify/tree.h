/* The source tree: its commit, whether it is dirty, and the fingerprints of paths in it. */
#ifndef SDC_VERIFY_QUALIFY_TREE_H
#define SDC_VERIFY_QUALIFY_TREE_H

#include "verify/qualify/receipt.h"
#include "verify/qualify/suite.h"

#define SDC_DEFAULT_WORK "qualify-work"

struct sdc_tree {
	const struct sdc_suite *suite;
	char top[SDC_PATH_MAX]; /* the root of the checkout, or "" if git finds none */
	char why_not[300]; /* why @top is "" */
	char commit[65];
	enum sdc_tree_state state;
	bool links_need_own; /* a link has been accepted only because of one test's own sources */
};

/* Asks git about the suite's folder. It succeeds also if git is missing or this is no checkout. */
enum sidecar_status sdc_tree_read(
	const struct sdc_suite *suite, struct sdc_tree *tree, struct sdc_report *report);

/*
 * Computes the fingerprint of one of the suite's source paths: a hash of the names and contents of
 * its files. A checkout and a plain copy of it give the same result. If git does not track one of
 * the files, the tree is marked dirty. @own is the list that names the path. A link among the
 * files must lead into a path in that list or in the suite's.
 */
enum sidecar_status sdc_tree_fingerprint(struct sdc_tree *tree, const char *source,
	const cJSON *own, struct sdc_digest *fingerprint, struct sdc_report *report);

#endif
