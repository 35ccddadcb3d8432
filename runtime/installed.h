/*
 * What a host knows of the record that `sidecar install` leaves in a package's folder.
 *
 * A host holds a shared lock on that file while it needs the folder. An install that replaces the
 * package meanwhile leaves the old folder where it has moved it, and a later install removes it.
 */
#ifndef SDC_RUNTIME_INSTALLED_H
#define SDC_RUNTIME_INSTALLED_H

#include "runtime/directory.h"

#define SDC_RECORD_NAME ".sidecar-installed"
#define SDC_RECORD_HEADING "sidecar-installed 1 "

/*
 * sdc_directory_open() for an installed package. *lock is the record's descriptor, or -1. If the
 * record names another release, the advice for a wrong file says so. Close both in every case.
 */
enum sidecar_status sdc_installed_open(struct sdc_directory *directory, int *lock,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_report *report);

#endif
