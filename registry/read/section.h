/* Finds a registry in an ELF object, shared library or executable, stripped or not. */
#ifndef SDC_REGISTRY_READ_SECTION_H
#define SDC_REGISTRY_READ_SECTION_H

#include "common/report.h"

/*
 * Copies the records of the registry called @symbol, or of the only one if @symbol is NULL. The
 * caller frees them. They end with a SIDECAR_END row or, if that is missing, with an invalid row of
 * zeros. @path is used in messages.
 */
enum sidecar_status sdc_section_read(int fd, const char *path, const char *symbol,
	struct sidecar_record **records, struct sdc_report *report);

#endif
