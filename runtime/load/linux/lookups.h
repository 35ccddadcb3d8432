/* Guesses from a library's imports and strings which files it may open while it runs. */
#ifndef SDC_RUNTIME_LOAD_LINUX_LOOKUPS_H
#define SDC_RUNTIME_LOAD_LINUX_LOOKUPS_H

#include <stdbool.h>

/* Each takes a library's descriptor, and returns true if the library cannot be read. */
bool sdc_may_use_own_folder(int fd);
bool sdc_may_open_by_name(int fd, const char *name);

/* Whether one of its strings ends in @name. */
bool sdc_may_refer_to(int fd, const char *name);

#endif
