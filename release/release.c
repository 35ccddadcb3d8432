/* The names of a release's files. */
#include "release/release.h"

#include <stdio.h>

enum sidecar_status sdc_release_locate(struct sdc_release *release,
	const struct sdc_registry *registry, const char *dist, struct sdc_report *report)
{
	static const char *const suffixes[SDC_PARTS] = { ".zip", ".manifest.json", ".cdx.json",
		".sha256", ".sha256.sig" };
	enum sidecar_status status = SIDECAR_OK;

	for (size_t part = 0; status == SIDECAR_OK && part < SDC_PARTS; part++) {
		char name[sizeof(registry->release) + 16];

		snprintf(name, sizeof(name), "%s%s", registry->release, suffixes[part]);
		status = sdc_join_path(release->paths[part], dist, name, report);
	}
	return status;
}

bool sdc_release_has(const struct sdc_release *release, enum sdc_release_part part)
{
	return sdc_os_access(release->paths[part]) != ENOENT;
}
