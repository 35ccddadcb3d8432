/* Lists of SHA-256 checksums. They are written in sha256sum's format, and read in many. */
#ifndef SDC_RELEASE_CHECKSUMS_H
#define SDC_RELEASE_CHECKSUMS_H

#include "common/digest.h"
#include "common/file.h"

#define SDC_CHECKSUMS_LIMIT (64 * MIB)

struct sdc_checksum {
	const char *name; /* with forward slashes; "" in a list of bare checksums */
	struct sdc_digest sha256;
	size_t line;
	char *verbatim; /* the name with its blanks, * or backslashes, if it has any; or NULL */
	const char *other_algorithm; /* only while the list is being parsed */
};

/* Initialize it to { 0 }, and free it in every case. */
struct sdc_checksums {
	struct sdc_checksum *entries; /* sorted by base name, then name, then line */
	size_t count;
	struct sdc_text text; /* holds the names */
	bool partial; /* set this to accept a list in which only some files have a SHA-256 */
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
 * "H  *a " names the file "*a " if sha256sum wrote it, but "a" if a person did, and parsing takes
 * it for the second. This changes it to the first if that file @exists, or if another line names
 * "a".
 */
void sdc_checksums_choose_names(struct sdc_checksums *list,
	bool (*exists)(const void *context, const char *name), const void *context);

/*
 * Finds the entry for the file @name. It tries the whole name, then the base name, then a checksum
 * without a name, and returns NULL if none matches. If a second entry matches equally well but has
 * another hash, *conflict is set to it; otherwise to NULL.
 */
const struct sdc_checksum *sdc_checksums_find(
	const struct sdc_checksums *list, const char *name, const struct sdc_checksum **conflict);

void sdc_checksums_free(struct sdc_checksums *list);

#endif
