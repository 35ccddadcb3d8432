/* `verify --checksums`: holds files to a checksum list. No registry is involved. */
#ifndef SDC_VERIFY_CHECKSUMS_H
#define SDC_VERIFY_CHECKSUMS_H

#include "release/checksums.h"

struct sdc_download {
	char *path;
	const struct sdc_checksum *entry;
	bool matches;

	struct sdc_digest sha256;
	int error; /* an errno value */
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_downloads {
	struct sdc_checksums list;
	struct sdc_download *items;
	size_t count;
};

/* Checks the @count @files, or with none every file that the list names. */
enum sidecar_status sdc_downloads_check(struct sdc_downloads *downloads, const char *list_path,
	const char *const *files, size_t count, unsigned threads, struct sdc_report *report);

void sdc_downloads_free(struct sdc_downloads *downloads);

#endif
