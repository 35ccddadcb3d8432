/* `verify --checksums`: checks files against a checksum list, without a registry. */
#ifndef SDC_VERIFY_CHECKSUMS_H
#define SDC_VERIFY_CHECKSUMS_H

#include "release/checksums.h"

struct sdc_checked_file {
	char *path;
	const struct sdc_checksum *entry; /* its line in the list */
	bool matches;
	struct sdc_digest sha256;
	int error; /* an errno value, if the file could not be read */
};

/* Initialize it to { 0 }, and free it even after a failure. */
struct sdc_checked_files {
	struct sdc_checksums list;
	struct sdc_checked_file *items;
	size_t count;
};

/* Checks the @count @files, or every file in the list if @count is 0. */
enum sidecar_status sdc_verify_checksums(struct sdc_checked_files *checked, const char *list_path,
	const char *const *files, size_t count, unsigned threads, struct sdc_report *report);

void sdc_checked_files_free(struct sdc_checked_files *checked);

#endif
