/* A smoke test to fill in, for a library that was not written for sidecar. */
#ifndef SDC_PACK_STUB_H
#define SDC_PACK_STUB_H

#include "common/file.h"

/* Start it as { 0 }. A path is "" unless that file was made here. */
struct sdc_stub {
	char source[SDC_PATH_MAX], library[SDC_PATH_MAX];
	char name[SIDECAR_NAME_SIZE]; /* the library's, in the stage */
};

/*
 * Writes @function.c beside @registry, and builds it into @stage unless that is NULL. It replaces
 * no file, and says what is left to do.
 */
enum sidecar_status sdc_stub_make(struct sdc_stub *stub, const char *function, const char *registry,
	const char *stage, struct sdc_report *report);

void sdc_stub_remove(const struct sdc_stub *stub);

#endif
