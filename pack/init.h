/* `sidecar init`. */
#ifndef SDC_PACK_INIT_H
#define SDC_PACK_INIT_H

#include "pack/pin.h"

struct sdc_init_request {
	const char *name, *version, *variant;
	const char *platform; /* NULL: the libraries', or else this machine's */
	const char *cuda; /* the targets, or NULL */
	const char *const *libraries; /* the package's own: names in the stage, or paths into it */
	size_t library_count;
	struct sdc_pin_request pin;
};

struct sdc_init_result {
	size_t files;
	size_t left; /* warnings that stand between this registry and a verified release */
};

/* Writes a first registry and pins it. It never replaces one, and leaves none where it fails. */
enum sidecar_status sdc_init(const struct sdc_init_request *request, struct sdc_init_result *result,
	struct sdc_report *report);

#endif
