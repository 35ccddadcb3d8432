/* Reads the contents of the members of any zip, through libarchive. */
#ifndef SDC_VERIFY_DIFF_UNPACK_H
#define SDC_VERIFY_DIFF_UNPACK_H

#include "release/zip/central_directory.h"

/* Sets each entry's digests and @readable, and reports those that cannot be read. */
enum sidecar_status sdc_archive_hash(struct sdc_archive *archive, struct sdc_report *report);

/* Fills in @parts for each entry where it is not NULL, unpacking each to a temporary file. */
enum sidecar_status sdc_archive_read_parts(struct sdc_archive *archive, struct sdc_report *report);

#endif
