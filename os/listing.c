#include "os/listing.h"

#include <stdlib.h>
#include <string.h>

bool sdc_is_dot(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

int sdc_listing_add(struct sdc_listing *listing, const char *prefix, const char *name)
{
	if (sdc_is_dot(name) || strncmp(name, prefix, strlen(prefix)) != 0)
		return 0;
	/* The array doubles whenever its count reaches a power of two. */
	if ((listing->count & (listing->count - 1)) == 0) {
		char **names = reallocarray(listing->names, 2 * listing->count + 1, sizeof(*names));

		if (!names)
			return ENOMEM;
		listing->names = names;
	}
	listing->names[listing->count] = strdup(name);
	return listing->names[listing->count++] ? 0 : ENOMEM;
}

int sdc_listing_finish(struct sdc_listing *listing, int error)
{
	if (error)
		sdc_os_listing_free(listing);
	else if (listing->count > 0)
		qsort(listing->names, listing->count, sizeof(*listing->names), compare_names);
	return error;
}

void sdc_os_listing_free(struct sdc_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->names[i]);
	free(listing->names);
	*listing = (struct sdc_listing){ 0 };
}
