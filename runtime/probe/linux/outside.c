/* Lists the libraries from outside the package that were loaded with it, or by its code. */
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "runtime/probe/probe.h"

/* These are used only inside dl_iterate_phdr(), which admits one thread at a time. */
static char **paths;
static size_t path_count;
static bool incomplete;

/* How many of the paths the program and the driver had loaded before the package. */
static size_t earlier_count;

static int record_library(struct dl_phdr_info *library, size_t size, void *context)
{
	const char *path = library->dlpi_name;
	char **grown;

	(void)size;
	(void)context;
	for (size_t i = 0; i < path_count; i++) {
		if (strcmp(paths[i], path) == 0)
			return 0;
	}
	if (earlier_count > 0 && sdc_other_copies_is_verified(path))
		return 0;
	grown = sdc_grow(paths, path_count, sizeof(*paths));
	if (grown) {
		paths = grown;
		paths[path_count] = strdup(path);
	}
	if (grown && paths[path_count])
		path_count++;
	else
		incomplete = true;
	return 0;
}

void sdc_outside_begin(void)
{
	if (earlier_count > 0)
		return;
	dl_iterate_phdr(record_library, NULL);
	earlier_count = path_count;
}

void sdc_outside_scan(void)
{
	if (earlier_count > 0)
		dl_iterate_phdr(record_library, NULL);
}

static int give_path(struct dl_phdr_info *library, size_t size, void *context)
{
	struct sdc_message *answer = context;

	(void)library;
	(void)size;
	if (incomplete)
		sdc_refuse_memory(answer);
	else if (answer->index < path_count)
		snprintf(answer->text, sizeof(answer->text), "%s", paths[answer->index++]);
	else
		answer->index = 0;
	return 1;
}

void sdc_outside_next(const struct sdc_message *request, struct sdc_message *answer)
{
	if (request->index == 0)
		sdc_outside_scan();
	answer->index = MAX(request->index, earlier_count);
	dl_iterate_phdr(give_path, answer);
}
