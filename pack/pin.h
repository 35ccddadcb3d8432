/* `sidecar pin`. */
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

/* Where it fails, the pins file is as it was. */
enum sidecar_status sdc_pin(
	const struct sdc_pin_request *request, size_t *files, struct sdc_report *report);

#endif
