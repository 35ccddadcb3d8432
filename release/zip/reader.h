/*
 * Reads an archive from a range of an open file, with libarchive. Threads may share the file if
 * each has its own reader.
 */
#ifndef SDC_RELEASE_ZIP_READER_H
#define SDC_RELEASE_ZIP_READER_H

#include <archive.h>
#include <stdbool.h>

#include "common/util.h"

struct sdc_reader {
	struct archive *archive;
	int error; /* an errno value, if the failure was not the archive's fault */

	int fd;
	uint64_t start, size, position;
	unsigned char *buffer;
	struct sdc_utf8_locale locale;
};

enum sdc_reader_mode {
	SDC_BY_DIRECTORY, /* from the central directory, as unzip does */
	SDC_ANY_ARCHIVE, /* a zip, from its central directory, or a tar file, gzipped or not */
};

/* Close @reader in every case, on the same thread. */
bool sdc_reader_open(
	struct sdc_reader *reader, enum sdc_reader_mode how, int fd, uint64_t start, uint64_t size);

/* Returns 1 and the next entry, 0 at the end, or -1. */
int sdc_reader_next(struct sdc_reader *reader, struct archive_entry **entry);

/* Why the last call failed. It sets @error if that was for lack of memory. */
const char *sdc_reader_error_text(struct sdc_reader *reader);

void sdc_reader_close(struct sdc_reader *reader);

#endif
