/*
 * The operations on loaded libraries that every system's dynamic linker offers. Each system
 * implements them in its own folder, such as linux/. A library is given by its handle.
 */
#ifndef SDC_COMMON_LINKER_LINKER_H
#define SDC_COMMON_LINKER_LINKER_H

#include "os/os.h"

/* Why a library could not be loaded. */
struct sdc_load_error {
	int shortage; /* ENOMEM, EMFILE or ENFILE if that was the cause; otherwise 0 */
	char text[SDC_PATH_MAX]; /* the linker's message, in English */
};

/* Loads a library that is not part of a package, such as the driver. @error may be NULL. */
void *sdc_linker_load_external(const char *path, struct sdc_load_error *error);

/* NULL is allowed. */
void sdc_linker_close(void *library);

/* The main program, and the binary that contains @address; or NULL. Do not close these. */
void *sdc_linker_program(void);
void *sdc_linker_at(const void *address);

/* Gives a path by which another process can open the file that @library was loaded from. */
bool sdc_linker_path(void *library, char path[SDC_PATH_MAX]);

/* Looks a symbol up in a library and its dependencies. @version may be NULL. */
void *sdc_linker_find(void *handle, const char *name, const char *version);

/* The range of addresses that a library occupies. */
struct sdc_extent {
	const char *start, *end;
};

static inline bool sdc_extent_has(struct sdc_extent extent, const void *address)
{
	return (uintptr_t)address >= (uintptr_t)extent.start &&
		(uintptr_t)address < (uintptr_t)extent.end;
}

struct sdc_library {
	void *handle;
	struct sdc_extent extent;
};

struct sdc_library sdc_library_of(void *handle);

/* Keeps @library loaded until the process ends. */
void sdc_linker_keep(void *library);

/* Returns a new handle for the loaded library that would satisfy a need for @name; or NULL. */
void *sdc_linker_open_loaded(const char *name);

/* A path by which loading gives @library again. The caller frees it. NULL without memory. */
char *sdc_linker_copy_name(void *library);

/* Whether nothing can be loaded now, as in DllMain, or after a fork during a load. */
bool sdc_loader_is_broken(void);

/*
 * libsidecar's one lock for state that threads share. Never call the linker while holding it: the
 * linker runs constructors under a lock of its own, and a constructor may open a package.
 */
void sdc_process_lock(void);
void sdc_process_unlock(void);

#endif
