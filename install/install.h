/* `sidecar install`: unpacks a package into a folder, checking each file against the registry. */
#ifndef SDC_INSTALL_INSTALL_H
#define SDC_INSTALL_INSTALL_H

#include "registry/registry.h"

/*
 * Installs the registry's files from @archive ("-" for standard input) as the folder @to. The
 * change is atomic: @to holds either its old contents or the whole new package.
 */
enum sidecar_status sdc_install(const struct sdc_registry *registry, const char *archive,
	const char *to, unsigned threads, struct sdc_report *report);

#endif
