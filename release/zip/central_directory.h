/*
 * A zip's central directory, as it is stored. libarchive reads the members, but it shows neither
 * their names' own bytes, nor their packed sizes, extra fields, comments or order.
 */
#ifndef SDC_RELEASE_ZIP_CENTRAL_DIRECTORY_H
#define SDC_RELEASE_ZIP_CENTRAL_DIRECTORY_H

#include "common/digest.h"
#include "common/report.h"

struct sdc_entry {
	char *name; /* its bytes as they are, but for a NUL, which is written \x00 */
	size_t place; /* in the directory */
	uint64_t offset; /* of its local header, from the end of any prefix */
	uint64_t size, packed;
	unsigned method, flags, made_by, needed, internal;
	uint32_t time, attributes, crc;
	struct sdc_digest extra, comment;

	/* From its local header and data: */
	bool readable, elf;
	struct sdc_digest contents, packed_bytes, local;

	struct sdc_entry *partner; /* of the same name, in the other archive */
	struct sdc_parts *parts; /* of a library that has changed, or NULL */
};

/* Start it as { .fd = -1 }, and free it in every case. */
struct sdc_archive {
	const char *path;
	int fd;
	uint64_t size;

	uint64_t prefix, suffix; /* how many bytes stand before and after the zip proper */
	uint64_t end; /* of the end record, without its comment */
	bool zip64;
	struct sdc_digest comment;
	struct sdc_entry *entries;
	size_t count;
};

/* Fills @archive, whose @path, @fd and @size are set. */
enum sidecar_status sdc_archive_list(struct sdc_archive *archive, struct sdc_report *report);

/* Sets the @local and @packed_bytes of @entry. False where they are not in the file. */
bool sdc_archive_hash_stored(const struct sdc_archive *archive, struct sdc_entry *entry);

/* The entries in the order that @compare gives pointers to them, for the caller to free. */
struct sdc_entry **sdc_archive_sorted(
	const struct sdc_archive *archive, int (*compare)(const void *, const void *));

void sdc_archive_free(struct sdc_archive *archive);

#endif
