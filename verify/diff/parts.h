/*
 * Compares two versions of a library part by part. A part is a section or the device code for
 * one CUDA target, and is reduced to a size and a digest.
 */
#ifndef SDC_VERIFY_DIFF_PARTS_H
#define SDC_VERIFY_DIFF_PARTS_H

#include "common/digest.h"
#include "verify/diff/diff.h"

/* Sections with the same name are merged into one part, as are all images for one target. */
struct sdc_part {
	bool is_target; /* otherwise it is a section */
	char *name;
	size_t index; /* the order in which it was read, which keeps sorting stable */
	size_t merged_count; /* how many sections or images it stands for */
	uint64_t size;
	struct sdc_digest digest;
};

struct sdc_parts {
	struct sdc_part *items; /* sections, then targets, each sorted by name */
	size_t count;
	bool has_sections, has_targets; /* whether those could be read */
};

/*
 * Reads the parts of the library in @fd. @archive and @member name it in findings. A damaged
 * library gives a warning, not an error.
 */
enum sidecar_status sdc_parts_read(int fd, uint64_t size, const char *archive, const char *member,
	struct sdc_parts *parts, struct sdc_report *report);

/* Calls the request's listener for each part that was added, removed or changed. */
void sdc_parts_compare(const struct sdc_parts *a, const struct sdc_parts *b, const char *member,
	const struct sdc_diff_request *request);

/* Frees @parts itself too. NULL is allowed. */
void sdc_parts_free(struct sdc_parts *parts);

#endif
