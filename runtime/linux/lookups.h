/* What a library may look for while it runs, as far as its imports and strings show. */
#ifndef SDC_RUNTIME_LINUX_LOOKUPS_H
#define SDC_RUNTIME_LINUX_LOOKUPS_H

#include <stdbool.h>

/* Each takes a library's descriptor, and answers true where that cannot be read. */
bool sdc_may_use_own_folder(int fd);
bool sdc_may_open_by_name(int fd, const char *name);

/* Whether one of its strings ends in @name. */
bool sdc_may_refer_to(int fd, const char *name);

#endif
