/*
 * Fills the sealed copies through huge pages, for as long as that is the faster way. The kernel
 * lets only one thread at a time write to a memory file, but any number can fill mapped pages.
 */
#ifndef SDC_RUNTIME_CHECK_HUGE_PAGES_H
#define SDC_RUNTIME_CHECK_HUGE_PAGES_H

#include <stdatomic.h>

#include "runtime/check/sealed_copies.h"

struct sdc_huge_pages {
	const struct sdc_copies *copies;
	unsigned threads;
	unsigned char *
		*maps; /* for each library, or NULL if it is not mapped; may be NULL itself */
	_Atomic int64_t credit_us; /* the time that may still be lost before giving up */
	atomic_bool given_up;
};

/* Call this once the copies are created, and sdc_huge_pages_end() before they are sealed. */
void sdc_huge_pages_begin(
	struct sdc_huge_pages *pages, const struct sdc_copies *copies, unsigned threads);

/*
 * Gives the page of @library's copy at @offset, a multiple of SDC_HUGE_PAGE, to be filled in place.
 * If it gives NULL, write that part to the file instead. Threads may share @pages.
 */
unsigned char *sdc_huge_pages_get(
	struct sdc_huge_pages *pages, const struct sdc_file *library, uint64_t offset);

void sdc_huge_pages_end(struct sdc_huge_pages *pages);

#endif
