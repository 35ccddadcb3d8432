/* Finds a registry in an object, library or executable for Linux or Windows, stripped or not. */
#ifndef SDC_REGISTRY_READ_SECTION_H
#define SDC_REGISTRY_READ_SECTION_H

#include "registry/read/list.h"

/*
 * Copies the records of the registry called @symbol, or of the only one if @symbol is NULL. The
 * caller frees them. They end with a SIDECAR_END row or, if that is missing, with an invalid row of
 * zeros. @path is used in messages.
 */
enum sidecar_status sdc_section_read(int fd, const char *path, const char *symbol,
	struct sidecar_record **records, struct sdc_report *report);

/* The same into @list, which may ask for all the registries. */
enum sidecar_status sdc_section_read_list(int fd, const char *path, const char *symbol,
	struct sdc_registry_list *list, struct sdc_report *report);

#endif
