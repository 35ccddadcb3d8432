/* What the host and the probe both ask of the dynamic linker. */
#ifndef SDC_RUNTIME_LINUX_LINKER_H
#define SDC_RUNTIME_LINUX_LINKER_H

#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdint.h>

#include "os/os.h"

/* Why a library could not be loaded. */
struct sdc_load_error {
	int shortage; /* ENOMEM, EMFILE or ENFILE if that was the cause; else 0 */
	char text[SDC_PATH_MAX]; /* the linker's words, in English */
};

/*
 * dlopen() and dlclose(), made safe against a fork, and with the floating-point settings put back
 * if a constructor changes them. @error may be NULL. Closing NULL is allowed.
 */
void *sdc_linker_open(const char *path, int flags, struct sdc_load_error *error);
void sdc_linker_close(void *library);

/* A path by which to load the library in @fd, where its package has no folder. */
struct sdc_descriptor_path {
	char text[480];
};

struct sdc_descriptor_path sdc_linker_descriptor_path(int fd);

/* A new handle for the library in @fd if it is loaded, under any path; or NULL. */
void *sdc_linker_reopen(int fd, struct sdc_load_error *error);

/* Loads the library in @fd, under @path if that leads to it. Every symbol is bound at once. */
void *sdc_linker_load(int fd, const char *path, struct sdc_load_error *error);

/* Each of these gives a handle that must not be closed, or NULL. */
void *sdc_linker_program(void);
void *sdc_linker_at(const void *address);

/* A new handle for the loaded library that a dependency on @name would get, or NULL. */
void *sdc_linker_resident(const char *name);

/* The path by which @library was first loaded. It lasts as long as that stays loaded. */
const char *sdc_linker_name(void *library);

/* A path under which another process can open what @library was loaded from. */
bool sdc_linker_path(void *library, char path[SDC_PATH_MAX]);

/* dl_iterate_phdr(), made safe against a fork. */
typedef int sdc_visit_fn(struct dl_phdr_info *library, size_t size, void *context);
int sdc_linker_each(sdc_visit_fn *visit, void *context);

/* How many libraries this process has loaded so far, those that are gone included. */
uint64_t sdc_linker_additions(void);

/* Where a library lies in memory. */
struct sdc_extent {
	const char *start, *end;
};

struct sdc_extent sdc_extent_of(const struct dl_phdr_info *library);

static inline bool sdc_extent_has(struct sdc_extent extent, const void *address)
{
	return (uintptr_t)address >= (uintptr_t)extent.start &&
		(uintptr_t)address < (uintptr_t)extent.end;
}

/* sdc_linker_path() for the library that was loaded as @name and lies around @address. */
bool sdc_loaded_path(const char *name, const void *address, char path[SDC_PATH_MAX]);

struct sdc_library {
	void *handle;
	struct sdc_extent extent;
};

struct sdc_library sdc_library_of(void *handle);

/* dlsym(), or with a @version dlvsym(), which leaves no error for the host's next dlerror(). */
void *sdc_linker_find(void *handle, const char *name, const char *version);

/* The symbol if this very library defines it; dlsym() also finds those of its dependencies. */
void *sdc_linker_symbol(const struct sdc_library *library, const char *name);

#endif
