/* Spends a fixed budget of bytes and descriptors on a package's data files, smallest first. */
#include "runtime/check/data_placement.h"

#include <stdlib.h>
#include <sys/resource.h>

#define MAX_COPIED_BYTES (32 * MIB)
#define MAX_DESCRIPTORS 128
#define MAX_SEALED 32

static int smaller_first(const void *a, const void *b)
{
	const struct sdc_file *first = *(const struct sdc_file *const *)a;
	const struct sdc_file *second = *(const struct sdc_file *const *)b;

	if (first->size != second->size)
		return first->size < second->size ? -1 : 1;
	return (first > second) - (first < second);
}

/* Leave most of the descriptors to the host. */
static size_t spare_descriptors(void)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	return MIN(limit.rlim_cur / 8, MAX_DESCRIPTORS);
}

static void place(const struct sdc_registry *registry, const struct sdc_file **data, size_t count,
	enum sdc_placement *layout)
{
	size_t copied = 0, spare = spare_descriptors(), held;
	uint64_t bytes = 0;

	while (copied < count && bytes + data[copied]->size <= MAX_COPIED_BYTES)
		bytes += data[copied++]->size;
	held = MIN(count - copied, spare);
	for (size_t i = 0; i < count; i++) {
		enum sdc_placement *placement = &layout[data[i] - registry->files];

		if (i >= copied)
			*placement = i < copied + held ? SDC_AS_INSTALLED : SDC_LEFT_OUT;
		else if (copied <= MIN(spare - held, MAX_SEALED) && data[i]->mode != 0755)
			*placement = SDC_AS_SEALED_COPY;
		else
			*placement = SDC_AS_PLAIN_COPY;
	}
}

enum sdc_placement *sdc_placements_make(const struct sdc_registry *registry)
{
	const struct sdc_file **data = calloc(registry->file_count, sizeof(struct sdc_file *));
	enum sdc_placement *layout = data ? calloc(registry->file_count, sizeof(*layout)) : NULL;
	size_t count = 0;

	for (size_t i = 0; layout && i < registry->file_count; i++) {
		if (registry->files[i].library)
			continue;
		if (registry->files[i].cubin)
			layout[i] = SDC_ON_DEMAND;
		else
			data[count++] = &registry->files[i];
	}
	if (layout) {
		qsort(data, count, sizeof(struct sdc_file *), smaller_first);
		place(registry, data, count, layout);
	}
	free(data);
	return layout;
}
