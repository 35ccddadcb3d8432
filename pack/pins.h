/* The rows that pin a stage, and the pins file that holds them. */
#ifndef SDC_PACK_PINS_H
#define SDC_PACK_PINS_H

#include "pack/stage.h"
#include "registry/registry.h"

/*
 * Gives the rows of @declared with fresh pins for a hashed @stage in place of its old ones, for the
 * caller to free. It refuses a file that must not become the trusted one.
 */
enum sidecar_status sdc_pins_make(const struct sdc_registry *declared,
	const struct sdc_stage *stage, struct sidecar_record **records, struct sdc_report *report);

#endif
