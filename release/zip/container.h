/* Holds a zip's own bytes, all that is not its members' data, to what `pack` would write. */
#ifndef SDC_RELEASE_ZIP_CONTAINER_H
#define SDC_RELEASE_ZIP_CONTAINER_H

#include "release/zip/layout.h"
#include "runtime/diagnose.h"

struct sdc_container {
	const struct sdc_registry *registry;
	const char *name;
	int fd;
	uint64_t size;
	struct sdc_zip_member *members; /* one for each file of the registry */

	bool exact; /* then every member's place is known */
	uint64_t first_difference;
	struct sdc_cause cause; /* what has become of it, if it is not exact */
	bool no_zip; /* so that it has no members to speak of */
};

/* How many bytes of an archive are worth reading or inflating, however it was repacked. */
uint64_t sdc_container_limit(const struct sdc_registry *registry);

/* Walks the archive and sets @exact. It fails only where the file cannot be read. */
enum sidecar_status sdc_container_walk(struct sdc_container *container, struct sdc_report *report);

#endif
