#include "verify/qualify/by_name.h"

#include <stdlib.h>
#include <string.h>

static int compare_items(const void *a, const void *b)
{
	return sdc_compare_strings(*(const char *const *const *)a, *(const char *const *const *)b);
}

bool sdc_by_name_make(struct sdc_by_name *index, const void *items, size_t count, size_t item_size)
{
	free(index->sorted);
	*index = (struct sdc_by_name){ .sorted = calloc(count + 1, sizeof(*index->sorted)) };
	if (!index->sorted)
		return false;
	for (; index->count < count; index->count++)
		index->sorted[index->count] =
			(const void *)((const char *)items + index->count * item_size);
	qsort(index->sorted, count, sizeof(*index->sorted), compare_items);
	return true;
}

const void *sdc_by_name_find(const struct sdc_by_name *index, const char *name)
{
	const char *const *key = &name,
			  *const **found = index->count
		? bsearch(&key, index->sorted, index->count, sizeof(key), compare_items)
		: NULL;

	return found ? *found : NULL;
}

const char *sdc_by_name_repeated(const struct sdc_by_name *index)
{
	for (size_t i = 1; i < index->count; i++) {
		if (compare_items(&index->sorted[i - 1], &index->sorted[i]) == 0)
			return *index->sorted[i];
	}
	return NULL;
}
