/*
 * The bytes of a message between a host and a probe on Windows. That probe is pinned inside
 * packages, so a host may meet one from another version of sidecar. docs/formats.md has the layout.
 */
#ifndef SDC_RUNTIME_SMOKE_PROBE_FORMAT_H
#define SDC_RUNTIME_SMOKE_PROBE_FORMAT_H

#include "runtime/smoke/protocol.h"

/* The number in SDC_HELLO. That message keeps its size and layout in every version. */
#define SDC_PROBE_FORMAT 1

struct sdc_probe_record {
	unsigned char bytes[5088];
};

/* @handle is an open file of the receiving process, or -1. The type must not be SDC_DIED. */
void sdc_probe_format_write(
	const struct sdc_message *message, int handle, struct sdc_probe_record *record);

/* Returns false if @record is not a message. Every string that it gives has an end. */
bool sdc_probe_format_read(
	const struct sdc_probe_record *record, struct sdc_message *message, int *handle);

#endif
