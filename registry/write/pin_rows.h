/* Makes the rows that pin files (SIDECAR_PIN and its variants), as records and as C source. */
#ifndef SDC_REGISTRY_WRITE_PIN_ROWS_H
#define SDC_REGISTRY_WRITE_PIN_ROWS_H

#include "common/text.h"
#include "registry/registry.h"

/*
 * Returns the record that pins @file. It uses the name, size, mode and hashes, and for a library
 * the SONAME and load order. @build_id is the first 8 bytes of the GNU build ID, or 0.
 */
struct sidecar_record sdc_pin_row_make(const struct sdc_file *file, uint64_t build_id);

/* Appends the registry's pins as the text of a pins file, which the registry's source includes. */
void sdc_pins_write(const struct sdc_registry *registry, struct sdc_text *text);

#endif
