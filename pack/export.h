/* `sidecar export`. */
#ifndef SDC_PACK_EXPORT_H
#define SDC_PACK_EXPORT_H

#include "registry/registry.h"

/* Writes the registry's records to @path. It replaces no file but one of that kind. */
enum sidecar_status sdc_export(
	const struct sdc_registry *registry, const char *path, struct sdc_report *report);

#endif
