/* Finds the items of an array by name. Each item is a struct whose first member is its name. */
#ifndef SDC_VERIFY_QUALIFY_BY_NAME_H
#define SDC_VERIFY_QUALIFY_BY_NAME_H

#include "common/text.h"

/* Initialize it to { 0 }, and free() @sorted. */
struct sdc_by_name {
	const char *const **sorted;
	size_t count;
};

/* Replaces @index with one of @items, which must not move. Returns false without memory. */
bool sdc_by_name_make(struct sdc_by_name *index, const void *items, size_t count, size_t item_size);

/* The item called @name, or NULL. */
const void *sdc_by_name_find(const struct sdc_by_name *index, const char *name);

/* A name that two items have, or NULL. */
const char *sdc_by_name_repeated(const struct sdc_by_name *index);

#endif
