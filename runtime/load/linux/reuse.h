/* Finds a package's libraries that this process has already loaded, byte for byte. */
#ifndef SDC_RUNTIME_LOAD_LINUX_REUSE_H
#define SDC_RUNTIME_LOAD_LINUX_REUSE_H

#include "runtime/load/load.h"

/*
 * Returns a new handle for @library and a new descriptor for its file; or NULL and -1. @name is a
 * name under which the host may have loaded it.
 */
void *sdc_reuse_find(const struct sdc_directory *directory, const struct sdc_file *library,
	const char *name, int *fd);

#endif
