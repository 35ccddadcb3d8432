/* Finds a library from outside the package where the host's dynamic linker would. */
#ifndef SDC_RUNTIME_SEARCH_H
#define SDC_RUNTIME_SEARCH_H

#include <limits.h>

#include "binary/dynamic.h"
#include "os/os.h"

/* Where libraries from outside the package come from. */
struct sdc_outside {
	/* If this process is the host: an address in the binary that holds the registry. */
	const void *holder;
	const char *host; /* if it is not: the host's file, or NULL */

	const char *const
		*provided; /* libraries, and folders of them, that come before any other */
	size_t provided_count;
	const char *package; /* the package's folder on disk, or NULL */
};

/* A library or program that needs another. */
struct sdc_requester {
	const struct sdc_requester *parent; /* the one that needs it in turn, or NULL */
	const struct sdc_dynamic *dynamic;
	const char *origin; /* its folder; NULL if that is not known */
	bool in_package;
};

/*
 * Finds @name for @requester, or with NULL for the host itself. Gives false if it is in none of the
 * places that are particular to this host and package: the system's own are left to the probe.
 */
bool sdc_search(const struct sdc_outside *outside, const struct sdc_requester *requester,
	const char *name, char path[SDC_PATH_MAX]);

/*
 * Tells whether any library in this process that asked for @name would be given the file at @path.
 * Returns 0 or an errno value.
 */
int sdc_search_is_common(const char *name, const char *path, bool *common);

/* How many folders above its own the search paths of a library reach. */
size_t sdc_search_climb(const struct sdc_dynamic *dynamic);

#endif
