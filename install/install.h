/* `sidecar install`. */
#ifndef SDC_INSTALL_INSTALL_H
#define SDC_INSTALL_INSTALL_H

#include "registry/registry.h"

/*
 * Installs the registry's files from @archive, which may be "-" for standard input, as the folder
 * @to. At every moment @to is as it was, or the whole new package.
 */
enum sidecar_status sdc_install(const struct sdc_registry *registry, const char *archive,
	const char *to, unsigned threads, struct sdc_report *report);

#endif
