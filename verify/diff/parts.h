/* The sections and CUDA targets of a library, each reduced to a digest that can be compared. */
#ifndef SDC_VERIFY_DIFF_PARTS_H
#define SDC_VERIFY_DIFF_PARTS_H

#include "common/digest.h"
#include "verify/diff/diff.h"

/* Sections of one name make one part, and so do the images for one target. */
struct sdc_part {
	bool target;
	char *name;
	size_t place, pieces;
	uint64_t size;
	struct sdc_digest digest;
};

struct sdc_parts {
	struct sdc_part *items; /* sections, then targets, each by name */
	size_t count;
	bool has_sections, has_targets; /* whether those could be read */
};

/* Reads @member of @archive from @fd, where it has been unpacked. Damage is a warning. */
enum sidecar_status sdc_parts_read(int fd, uint64_t size, const char *archive, const char *member,
	struct sdc_parts *parts, struct sdc_report *report);

void sdc_parts_compare(const struct sdc_parts *a, const struct sdc_parts *b, const char *member,
	const struct sdc_diff_request *request);

/* Frees @parts itself too. NULL is allowed. */
void sdc_parts_free(struct sdc_parts *parts);

#endif
