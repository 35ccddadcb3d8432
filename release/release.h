/* A release is a zip and the files that describe it. All are named after the package. */
#ifndef SDC_RELEASE_RELEASE_H
#define SDC_RELEASE_RELEASE_H

#include "common/file.h"
#include "registry/registry.h"

/* The files, in the order in which they are committed. Each describes files before it. */
enum sdc_release_part {
	SDC_ARCHIVE,
	SDC_MANIFEST,
	SDC_SBOM,
	SDC_CHECKSUMS,
	SDC_SIGNATURE,
	SDC_PARTS
};

static inline bool sdc_part_is_optional(enum sdc_release_part part)
{
	return part == SDC_SBOM || part == SDC_SIGNATURE;
}

struct sdc_release {
	char paths[SDC_PARTS][SDC_PATH_MAX];
};

/* What the manifest says of the zip. */
struct sdc_archive_summary {
	uint64_t size;
	struct sdc_digest sha256;
};

/* Sets the paths of the files in the folder @dist. They need not exist. */
enum sidecar_status sdc_release_locate(struct sdc_release *release,
	const struct sdc_registry *registry, const char *dist, struct sdc_report *report);

/* False only if the file certainly does not exist; true also if that cannot be determined. */
bool sdc_release_has(const struct sdc_release *release, enum sdc_release_part part);

static inline const char *sdc_part_name(
	const struct sdc_release *release, enum sdc_release_part part)
{
	return sdc_base_name(release->paths[part]);
}

#endif
