/* The operations of glibc's dynamic linker that common/linker/linker.h does not cover. */
#ifndef SDC_COMMON_LINKER_LINUX_LINKER_H
#define SDC_COMMON_LINKER_LINUX_LINKER_H

#include <link.h>

#include "common/linker/linker.h"

/*
 * dlopen(), made safe against a fork in another thread. It restores the floating-point settings if
 * a constructor changes them. @error may be NULL.
 */
void *sdc_linker_open(const char *path, int flags, struct sdc_load_error *error);

/* Loads a library that is in memory. No descriptor stays open. */
void *sdc_linker_load_bytes(const void *bytes, size_t size, struct sdc_load_error *error);

/* dl_iterate_phdr(), made safe against a fork in another thread. */
typedef int sdc_visit_fn(struct dl_phdr_info *library, size_t size, void *context);
int sdc_linker_each(sdc_visit_fn *visit, void *context);

/* How many libraries this process has ever loaded. A change shows that another was added. */
uint64_t sdc_linker_additions(void);

/*
 * Use this to find which library has an address. The kernel leaves gaps between the segments of the
 * program and of the dynamic linker, so other libraries may lie within their extents.
 */
bool sdc_segments_have(const struct dl_phdr_info *library, const void *address);

struct sdc_extent sdc_extent_of(const struct dl_phdr_info *library);

/* The absolute path of the file that is mapped at @address. */
bool sdc_mapped_file(const void *address, char path[SDC_PATH_MAX]);

/* The path by which @library was first loaded. It is valid while the library stays loaded. */
const char *sdc_linker_name(void *library);

#endif
