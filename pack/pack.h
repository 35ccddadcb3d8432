/* `pack` and `pack --release`. */
#ifndef SDC_PACK_PACK_H
#define SDC_PACK_PACK_H

#include "release/release.h"

struct sdc_pack_request {
	const char *stage;
	unsigned threads;
	bool release; /* audit, and write the manifest and checksum list too */
	bool sbom; /* only with @release, as is @key */
	const char *key; /* or NULL, to leave the list unsigned */
};

/* Whether the request writes that part. */
bool sdc_pack_writes(const struct sdc_pack_request *request, enum sdc_part part);

/* Where it fails, it has written nothing and replaced nothing. */
enum sidecar_status sdc_pack(const struct sdc_registry *registry, const struct sdc_release *release,
	const struct sdc_pack_request *request, struct sdc_archive_facts *facts,
	struct sdc_report *report);

#endif
