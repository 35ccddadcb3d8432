/* How each system's sdc_os_list_prefixed() collects names. */
#ifndef SDC_OS_LISTING_H
#define SDC_OS_LISTING_H

#include "os/os.h"

/* Whether @name is "." or "..". */
bool sdc_is_dot(const char *name);

/* Adds a copy of @name if it belongs in the listing. */
int sdc_listing_add(struct sdc_listing *listing, const char *prefix, const char *name);

/* Sorts the names, or frees them after an @error, which it returns. */
int sdc_listing_finish(struct sdc_listing *listing, int error);

#endif
