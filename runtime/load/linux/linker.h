/* The operations of glibc's dynamic linker that runtime/load/linker.h does not cover. */
#ifndef SDC_RUNTIME_LOAD_LINUX_LINKER_H
#define SDC_RUNTIME_LOAD_LINUX_LINKER_H

#include <link.h>

#include "runtime/load/linker.h"

/*
 * dlopen(), made safe against a fork in another thread. It restores the floating-point settings if
 * a constructor changes them. @error may be NULL.
 */
void *sdc_linker_open(const char *path, int flags, struct sdc_load_error *error);

struct sdc_descriptor_path {
	char text[480];
};

/* A path under /proc by which to load the library in @fd, for a package that has no folder. */
struct sdc_descriptor_path sdc_linker_descriptor_path(int fd);

/* Returns a new handle if the library in @fd is already loaded, under any path; or NULL. */
void *sdc_linker_reopen(int fd, struct sdc_load_error *error);

/* Loads the library in @fd with RTLD_NOW. It uses @path if that leads to the same file. */
void *sdc_linker_load(int fd, const char *path, struct sdc_load_error *error);

/* Returns a new handle for the loaded library that would satisfy a need for @name; or NULL. */
void *sdc_linker_open_loaded(const char *name);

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

/* Like sdc_linker_path(), for the library that was loaded as @name and contains @address. */
bool sdc_loaded_path(const char *name, const void *address, char path[SDC_PATH_MAX]);

struct sdc_library sdc_library_of(void *handle);

/* The path by which @library was first loaded. It is valid while the library stays loaded. */
const char *sdc_linker_name(void *library);

#endif
