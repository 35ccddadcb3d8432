/*
 * `sidecar pin`: records the size, mode and hashes of each staged file. Such a row is called a pin.
 * The pins are kept in a generated file that the registry's source includes.
 */
#ifndef SDC_PACK_PIN_H
#define SDC_PACK_PIN_H

#include "registry/read/source.h"

struct sdc_pin_request {
	const struct sdc_source *source;
	const char *stage;
	unsigned threads;
	bool check; /* write nothing, and refuse if the pins would change */

	/* Called for each file once the pins are written: "added", "changed" or "removed". */
	void (*changed)(void *context, const char *how, const char *name);
	void *context;
};

/* Sets *files to the number of files in the package. On failure the pins file is unchanged. */
enum sidecar_status sdc_pin(
	const struct sdc_pin_request *request, size_t *files, struct sdc_report *report);

#endif
