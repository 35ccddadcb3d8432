#include "runtime/check/huge_pages.h"

#include <stdlib.h>

/* With fewer threads, hashing limits the speed rather than writing, and huge pages gain nothing. */
#define MIN_THREADS 4

/*
 * Writing a huge page's worth takes about 1 ms, during which no other thread can write. So a page
 * is worth up to that long for each thread. It takes longer if the kernel has to compact memory, or
 * a hypervisor has to supply it. The first few pages of each thread may be slow.
 */
#define WRITE_US 1000
#define GRACE_PAGES 4

static int64_t allowance_us(const struct sdc_huge_pages *pages)
{
	return (int64_t)pages->threads * WRITE_US;
}

/* Writing is quicker if the pages are allocated first. */
static void give_up(struct sdc_huge_pages *pages)
{
	if (!atomic_exchange(&pages->given_up, true))
		sdc_copies_reserve(pages->copies);
}

void sdc_huge_pages_begin(
	struct sdc_huge_pages *pages, const struct sdc_copies *copies, unsigned threads)
{
	const struct sdc_registry *registry = copies->registry;

	*pages = (struct sdc_huge_pages){ copies, .threads = threads };
	if (threads < MIN_THREADS)
		return;
	pages->credit_us = allowance_us(pages) * threads * GRACE_PAGES;
	pages->maps = calloc(registry->library_count + 1, sizeof(*pages->maps));
	for (size_t i = 0; pages->maps && i < registry->library_count; i++) {
		int copy = sdc_copies_target(copies, registry->libraries[i]);

		if (copy >= 0)
			pages->maps[i] = sdc_os_sealed_map(copy, registry->libraries[i]->size);
	}
}

unsigned char *sdc_huge_pages_get(
	struct sdc_huge_pages *pages, const struct sdc_file *library, uint64_t offset)
{
	int64_t began = sdc_os_now_us();
	unsigned char *map;
	bool added;

	if (!pages->maps || pages->given_up || offset + SDC_HUGE_PAGE > library->size)
		return NULL;
	map = pages->maps[library->order];
	added = map &&
		sdc_os_sealed_add_huge_page(pages->copies->libraries[library->order], map, offset);
	if (added)
		pages->credit_us += allowance_us(pages) - (sdc_os_now_us() - began);
	if (!added || pages->credit_us < 0)
		give_up(pages);
	return added ? map + offset : NULL;
}

void sdc_huge_pages_end(struct sdc_huge_pages *pages)
{
	const struct sdc_registry *registry = pages->copies->registry;

	for (size_t i = 0; pages->maps && i < registry->library_count; i++)
		sdc_os_sealed_unmap(pages->maps[i], registry->libraries[i]->size);
	free(pages->maps);
}
