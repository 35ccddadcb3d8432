/*
 * Opens a package that `sidecar install` may replace at any time.
 *
 * An install leaves a record file in the package's folder, and a host holds a shared lock on that
 * file while it uses the folder. A new install moves a locked folder aside instead of deleting it;
 * a later install removes it.
 */
#ifndef SDC_RUNTIME_CHECK_INSTALLED_H
#define SDC_RUNTIME_CHECK_INSTALLED_H

#include "runtime/check/directory.h"

#define SDC_RECORD_NAME ".sidecar-installed"
#define SDC_RECORD_HEADING "sidecar-installed 1 "

/*
 * Like sdc_directory_open(), and also locks the record. *lock is its descriptor, or -1. If the
 * record names another release, the advice for a wrong file says so. Always close both.
 */
enum sidecar_status sdc_installed_open(struct sdc_directory *directory, int *lock,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_report *report);

#endif
