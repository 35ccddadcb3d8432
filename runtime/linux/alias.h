/*
 * Another name for a library: an empty library whose SONAME is that name, and which needs the real
 * one by its path. The linker then finds the name loaded, and reaches the symbols through it.
 *
 * Without one, a copy on the library path would win. A library that has no SONAME is not found by
 * its file's name even when it is loaded, and cuDNN asks for its parts as .so.9.19.0 before .so.9.
 */
#ifndef SDC_RUNTIME_LINUX_ALIAS_H
#define SDC_RUNTIME_LINUX_ALIAS_H

#include <elf.h>

#include "runtime/linux/linker.h"

#ifdef __aarch64__
#define SDC_THIS_MACHINE EM_AARCH64
#else
#define SDC_THIS_MACHINE EM_X86_64
#endif

/*
 * Gives the loaded @library the name @name, and returns the alias's handle or NULL. *fd is the
 * alias's file, or -1. Keep it open while the alias is loaded, since debuggers read it.
 */
void *sdc_alias_load(const char *name, void *library, int *fd, struct sdc_load_error *error);

/*
 * A new handle for the loaded library that @name leads to, or NULL. *aliased, unless it is NULL,
 * tells whether it leads there through an alias.
 */
void *sdc_alias_resolve(const char *name, bool *aliased);

#endif
