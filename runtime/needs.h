/* The rules for the names that a package's library asks for. */
#ifndef SDC_RUNTIME_NEEDS_H
#define SDC_RUNTIME_NEEDS_H

#include "binary/dynamic.h"
#include "registry/registry.h"

/*
 * Reads the library in @fd and holds it to its row: the SONAME is the pinned one, and each name
 * that it asks for is another library's of the package, declared, or a base system library.
 */
enum sidecar_status sdc_library_check(const struct sdc_registry *registry,
	const struct sdc_file *library, int fd, struct sdc_dynamic *dynamic,
	struct sdc_report *report);

/* Refuses to take @name from outside for @library if the package has a data file of that name. */
enum sidecar_status sdc_outside_name_check(const struct sdc_registry *registry,
	const struct sdc_file *library, const char *name, struct sdc_report *report);

#endif
