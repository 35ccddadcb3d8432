/* Works out the pins for the files in a stage. */
#ifndef SDC_PACK_PINS_H
#define SDC_PACK_PINS_H

#include "pack/stage.h"
#include "registry/registry.h"

/*
 * Sets *records to the rows of @declared, with new pins for @stage in place of the old ones. @stage
 * must have been hashed. A pinned file is trusted from then on, so this fails on one that looks
 * broken. Free *records in every case.
 */
enum sidecar_status sdc_pins_make(const struct sdc_registry *declared,
	const struct sdc_stage *stage, struct sidecar_record **records, struct sdc_report *report);

#endif
