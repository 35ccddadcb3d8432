/* Visits everything below a folder. For one folder's names alone, use sdc_os_list(). */
#ifndef SDC_COMMON_TOOLS_WALK_H
#define SDC_COMMON_TOOLS_WALK_H

#include <limits.h>

#include "common/util.h"

struct sdc_walk_entry {
	const char *path; /* it starts with the root */
	const char *relative; /* to the root; "" for the root itself */
	unsigned depth; /* 0 for the root */
	struct sdc_file_info
		info; /* a link that is not followed, or is broken, has the kind SDC_LINK */
	bool is_link; /* whether or not it was followed */

	/* A folder is visited before its contents, and again afterwards with this set. */
	bool leaving;

	/*
	 * An errno value if it cannot be examined; ELOOP for a link to a folder above it. A folder
	 * that cannot be listed has the error at its second visit.
	 */
	int error;
};

/* SDC_WALK_SKIP leaves out a folder's contents and its second visit. */
enum sdc_walk_action { SDC_WALK_CONTINUE, SDC_WALK_SKIP, SDC_WALK_STOP };

typedef enum sdc_walk_action sdc_walk_fn(void *context, const struct sdc_walk_entry *entry);

#define SDC_FOLLOW_NO_LINK 0U
#define SDC_FOLLOW_ALL_LINKS UINT_MAX

/* Visits @root and all below it, in byte order. A link is followed if its depth is below @follow.
 */
void sdc_walk(const char *root, unsigned follow, sdc_walk_fn *visit, void *context);

#endif
