/* `sidecar pack`: makes a reproducible zip of the stage, or with --release a whole release. */
#ifndef SDC_PACK_PACK_H
#define SDC_PACK_PACK_H

#include "release/release.h"
#include "runtime/plan/search.h"

struct sdc_pack_request {
	const char *stage;
	unsigned threads;
	bool release; /* audit, and write the manifest and checksum list too */
	bool sbom; /* only with @release, as is @key */
	const char *key; /* the SSH key that signs the checksum list, or NULL */
	struct sdc_search_places places; /* where the audit looks for outside libraries */
};

/* Whether sdc_pack() writes this file of the release. */
bool sdc_pack_writes(const struct sdc_pack_request *request, enum sdc_release_part part);

/* Sets @archive to the size and hash of the zip. On failure no file is created or replaced. */
enum sidecar_status sdc_pack(const struct sdc_registry *registry, const struct sdc_release *release,
	const struct sdc_pack_request *request, struct sdc_archive_summary *archive,
	struct sdc_report *report);

#endif
