/* Lists the libraries from outside the package that were loaded with it, or by its code. */
#include <link.h>

#include "runtime/probe/probe.h"

/* How many libraries the program and the driver had loaded before the package. */
static size_t earlier_count;

struct search {
	size_t seen, start;
	struct sdc_message *answer;
};

static int count_library(struct dl_phdr_info *library, size_t size, void *context)
{
	(void)library;
	(void)size;
	(void)context;
	earlier_count++;
	return 0;
}

void sdc_outside_begin(void)
{
	if (earlier_count == 0)
		dl_iterate_phdr(count_library, NULL);
}

static int match_library(struct dl_phdr_info *library, size_t size, void *context)
{
	struct search *search = context;

	(void)size;
	if (search->seen++ < search->start || sdc_other_copies_is_verified(library->dlpi_name))
		return 0;
	search->answer->index = search->seen;
	snprintf(search->answer->text, sizeof(search->answer->text), "%s", library->dlpi_name);
	return 1;
}

void sdc_outside_next(const struct sdc_message *request, struct sdc_message *answer)
{
	struct search search = { 0, request->index ? request->index : earlier_count, answer };

	dl_iterate_phdr(match_library, &search);
}
