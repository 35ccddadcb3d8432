/* Writes the zip. */
#ifndef SDC_RELEASE_ZIP_WRITE_H
#define SDC_RELEASE_ZIP_WRITE_H

#include "common/tools/output.h"
#include "release/release.h"
#include "runtime/directory.h"

/* Packs the registry's files from @stage, and holds the very bytes that it packs to their pins. */
enum sidecar_status sdc_archive_write(const struct sdc_directory *stage,
	const struct sdc_output *output, struct sdc_archive_facts *facts,
	struct sdc_report *report);

#endif
