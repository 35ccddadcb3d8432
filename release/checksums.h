/* Lists of SHA-256 checksums: written as sha256sum does, and read however they were saved. */
#ifndef SDC_RELEASE_CHECKSUMS_H
#define SDC_RELEASE_CHECKSUMS_H

#include "common/digest.h"
#include "common/file.h"

#define SDC_CHECKSUMS_LIMIT (64 * MIB)

struct sdc_checksum {
	const char *name; /* with forward slashes; "" in a list of bare checksums */
	struct sdc_digest sha256;
	size_t line;
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_checksums {
	struct sdc_checksum *entries; /* by base name, then by name, then by line */
	size_t count;
	struct sdc_text text; /* holds the names */
};

void sdc_checksums_append(struct sdc_text *text, const char *name, const struct sdc_digest *sha256);

/*
 * Reads a list in any of the forms under "Checksum lists" in docs/formats.md. A line that cannot be
 * read fails the whole list, as SIDECAR_UNREADABLE_INPUT. @path is only for messages.
 */
enum sidecar_status sdc_checksums_parse(const void *bytes, size_t size, const char *path,
	struct sdc_checksums *list, struct sdc_report *report);

/* The same for a file. */
enum sidecar_status sdc_checksums_read(
	const char *path, struct sdc_checksums *list, struct sdc_report *report);

/*
 * The entry for the file @name: the one with that whole name, else with its base name, else the
 * bare checksum. NULL if there is none. *rival is an entry that fits as well and disagrees, or
 * NULL.
 */
const struct sdc_checksum *sdc_checksums_find(
	const struct sdc_checksums *list, const char *name, const struct sdc_checksum **rival);

void sdc_checksums_free(struct sdc_checksums *list);

#endif
