/*
 * Reads a zip's central directory as it is stored, for `diff` and `fetch`. libarchive does not
 * expose the raw names, compressed sizes, extra fields, comments or order of the members.
 */
#ifndef SDC_RELEASE_ZIP_CENTRAL_DIRECTORY_H
#define SDC_RELEASE_ZIP_CENTRAL_DIRECTORY_H

#include "common/digest.h"
#include "common/report.h"

struct sdc_zip_entry {
	char *name; /* the raw bytes, except that a NUL is written as \x00 */
	size_t place; /* its index in the central directory */
	uint64_t offset; /* of its local header, from the end of any prefix */
	uint64_t size, packed;
	unsigned method, flags, made_by, needed, internal;
	uint32_t time, attributes, crc;
	struct sdc_digest extra, comment;

	/* Filled in later, from its local header and data: */
	bool readable, is_binary;
	struct sdc_digest contents, packed_bytes, local;

	struct sdc_zip_entry *partner; /* the entry with the same name in the other archive */
	struct sdc_parts *parts; /* of a library that has changed, or NULL */
};

/* Initialize it to { .fd = -1 }, and free it in every case. */
struct sdc_archive {
	const char *path;
	int fd;
	uint64_t size;

	uint64_t prefix, suffix; /* how many extra bytes come before and after the zip itself */
	uint64_t directory; /* where the central directory starts */
	uint64_t end; /* where the end record ends, not counting its comment */
	bool zip64;
	struct sdc_digest comment;
	struct sdc_zip_entry *entries;
	size_t count;

	/* If this is set, sdc_archive_list() calls it in place of sdc_os_read_at() on @fd. */
	int (*read)(void *context, void *bytes, size_t size, uint64_t offset);
	void *context;
};

/* Reads the directory into @archive, whose @path, @fd and @size must be set. */
enum sidecar_status sdc_archive_list(struct sdc_archive *archive, struct sdc_report *report);

/*
 * Hashes the local header's name and extra fields into @entry->local, and the compressed data into
 * @entry->packed_bytes. Returns false if they cannot be read.
 */
bool sdc_archive_hash_stored(const struct sdc_archive *archive, struct sdc_zip_entry *entry);

/* Returns pointers to the entries, sorted with @compare, for the caller to free; or NULL. */
struct sdc_zip_entry **sdc_archive_sorted(
	const struct sdc_archive *archive, int (*compare)(const void *, const void *));

void sdc_archive_free(struct sdc_archive *archive);

#endif
