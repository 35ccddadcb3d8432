/* Turns the result of comparing a zip with the expected layout (container.h) into findings. */
#ifndef SDC_RELEASE_ZIP_CONTAINER_CHECK_H
#define SDC_RELEASE_ZIP_CONTAINER_CHECK_H

#include "release/zip/container.h"

/*
 * Works out what happened to a container that is not exact, and sets its @cause and @no_zip.
 * @expected is the size that the zip should have, or 0 if that is not known.
 */
void sdc_container_diagnose(struct sdc_container *container, uint64_t expected);

/*
 * Fails unless the container is exact and libarchive, as an independent reader, lists exactly the
 * registry's files in it. If it is not exact, call sdc_container_diagnose() first.
 */
enum sidecar_status sdc_container_check(
	const struct sdc_container *container, struct sdc_report *report);

#endif
