/* The records of PKWARE's APPNOTE, section 4.3. */
#include "release/zip/central_directory.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define LOCAL_SIZE 30
#define CENTRAL_SIZE 46
#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define MAX_FIELD 0xffff
#define BUFFER_SIZE (CENTRAL_SIZE + 3 * (size_t)MAX_FIELD)

struct listing {
	struct sdc_archive *archive;
	unsigned char *bytes;
	uint64_t at, stop, count; /* of the directory */
	int error;
};

static bool fetch(struct listing *listing, uint64_t at, size_t size, const char *signature)
{
	if (at > listing->archive->size || size > listing->archive->size - at)
		return false;
	listing->error = sdc_os_read_at(listing->archive->fd, listing->bytes, size, at);
	return !listing->error && (!signature || memcmp(listing->bytes, signature, 4) == 0);
}

static uint64_t number(const struct listing *listing, size_t at, size_t width)
{
	return sdc_get_le(listing->bytes + at, width);
}

/* Whether a directory goes with the end record at @at. */
static bool try_end(struct listing *listing, uint64_t at)
{
	struct sdc_archive *archive = listing->archive;
	uint64_t size, offset, comment;

	if (!fetch(listing, at, END_SIZE, "PK\5\6"))
		return false;
	listing->count = number(listing, 10, 2);
	size = number(listing, 12, 4);
	offset = number(listing, 16, 4);
	archive->end = at + END_SIZE;
	comment = MIN(number(listing, 20, 2), archive->size - archive->end);
	archive->suffix = archive->size - archive->end - comment;
	if (!fetch(listing, archive->end, comment, NULL))
		return false;
	archive->comment = sdc_sha256_of(listing->bytes, comment);
	archive->zip64 = fetch(listing, at - LOCATOR_SIZE, LOCATOR_SIZE, "PK\6\7");
	listing->stop = at;
	if (archive->zip64) {
		listing->stop = number(listing, 8, 8);
		/* Behind a prefix the record is not where its locator says. */
		if (!fetch(listing, listing->stop, END64_SIZE, "PK\6\6"))
			listing->stop = at - LOCATOR_SIZE - END64_SIZE;
		if (!fetch(listing, listing->stop, END64_SIZE, "PK\6\6"))
			return false;
		listing->count = number(listing, 32, 8);
		size = number(listing, 40, 8);
		offset = number(listing, 48, 8);
	}
	if (size > listing->stop || offset > listing->stop - size)
		return false;
	listing->at = listing->stop - size;
	archive->prefix = listing->at - offset;
	return size == 0 || fetch(listing, listing->at, 4, "PK\1\2");
}

static bool find_end(struct listing *listing)
{
	uint64_t size = listing->archive->size;

	for (uint64_t back = END_SIZE; back <= MIN(size, END_SIZE + MAX_FIELD) && !listing->error;
		back++) {
		if (try_end(listing, size - back))
			return true;
	}
	return false;
}

/*
 * Hashes the extra fields but Zip64's, which only repeats sizes and places; takes those for @entry.
 */
static void read_extra(
	const unsigned char *at, size_t size, struct sdc_sha256 *hash, struct sdc_entry *entry)
{
	while (size >= 4 && sdc_get_le(at + 2, 2) <= size - 4) {
		size_t length = 4 + sdc_get_le(at + 2, 2), used = 4;

		if (sdc_get_le(at, 2) != 1) {
			sdc_sha256_add(hash, at, length);
		} else if (entry) {
			uint64_t *wide[] = { &entry->size, &entry->packed, &entry->offset };

			for (size_t i = 0; i < ARRAY_LEN(wide) && used + 8 <= length; i++) {
				if (*wide[i] != UINT32_MAX)
					continue;
				*wide[i] = sdc_get_le(at + used, 8);
				used += 8;
			}
		}
		at += length;
		size -= length;
	}
	sdc_sha256_add(hash, at, size);
}

static char *copy_name(const unsigned char *bytes, size_t length)
{
	struct sdc_text name = { 0 };

	sdc_text_append(&name, "", 0);
	for (size_t i = 0; i < length; i++)
		sdc_text_append(
			&name, bytes[i] ? (const char *)bytes + i : "\\x00", bytes[i] ? 1 : 4);
	if (name.failed)
		sdc_text_free(&name);
	return name.data;
}

static bool read_entry(struct listing *listing)
{
	struct sdc_archive *archive = listing->archive;
	struct sdc_entry *entry;
	struct sdc_sha256 hash;
	size_t name, extra, comment;

	if (!fetch(listing, listing->at, CENTRAL_SIZE, "PK\1\2"))
		return false;
	name = number(listing, 28, 2);
	extra = number(listing, 30, 2);
	comment = number(listing, 32, 2);
	if (!fetch(listing, listing->at, CENTRAL_SIZE + name + extra + comment, NULL))
		return false;
	listing->at += CENTRAL_SIZE + name + extra + comment;
	entry = sdc_grow(archive->entries, archive->count, sizeof(*entry));
	if (!entry) {
		listing->error = ENOMEM;
		return false;
	}
	archive->entries = entry;
	entry += archive->count;
	*entry = (struct sdc_entry){
		.name = copy_name(listing->bytes + CENTRAL_SIZE, name),
		.place = archive->count++,
		.made_by = (unsigned)number(listing, 4, 2),
		.needed = (unsigned)number(listing, 6, 2),
		.flags = (unsigned)number(listing, 8, 2),
		.method = (unsigned)number(listing, 10, 2),
		.time = (uint32_t)number(listing, 12, 4),
		.crc = (uint32_t)number(listing, 16, 4),
		.packed = number(listing, 20, 4),
		.size = number(listing, 24, 4),
		.internal = (unsigned)number(listing, 36, 2),
		.attributes = (uint32_t)number(listing, 38, 4),
		.offset = number(listing, 42, 4),
		.comment = sdc_sha256_of(listing->bytes + CENTRAL_SIZE + name + extra, comment),
	};
	sdc_sha256_start(&hash);
	read_extra(listing->bytes + CENTRAL_SIZE + name, extra, &hash, entry);
	entry->extra = sdc_sha256_end(&hash);
	listing->error = entry->name ? 0 : ENOMEM;
	return entry->name;
}

enum sidecar_status sdc_archive_list(struct sdc_archive *archive, struct sdc_report *report)
{
	struct listing listing = { .archive = archive, .bytes = malloc(BUFFER_SIZE) };
	enum sidecar_status status = SIDECAR_OK;
	bool found, whole;

	if (!listing.bytes)
		return sdc_fail_memory(report);
	whole = found = find_end(&listing);
	while (whole && listing.at < listing.stop)
		whole = read_entry(&listing);
	/* Writers without Zip64 let the count wrap around. */
	whole = whole && listing.at == listing.stop &&
		((archive->count ^ listing.count) & MAX_FIELD) == 0;
	if (listing.error)
		status = sdc_fail_errno(report, listing.error, archive->path, "read it");
	else if (!whole)
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, archive->path,
			"%s, so its members cannot be compared" SDC_FIX
			"fetch it again, or name the right file",
			found                        ? "its central directory is damaged"
				: archive->size == 0 ? "is empty"
				: fetch(&listing, 0, 4, "PK\3\4")
				? "is a zip that is cut short or damaged at its end"
				: "is not a zip archive");
	free(listing.bytes);
	return status;
}

bool sdc_archive_hash_stored(const struct sdc_archive *archive, struct sdc_entry *entry)
{
	unsigned char header[LOCAL_SIZE], extra[MAX_FIELD];
	uint64_t at = archive->prefix + MIN(entry->offset, archive->size), name, length;
	struct sdc_sha256 local, packed;

	if (sdc_os_read_at(archive->fd, header, sizeof(header), at) != 0)
		return false;
	name = sdc_get_le(header + 26, 2);
	length = sdc_get_le(header + 28, 2);
	at += LOCAL_SIZE;
	sdc_sha256_start(&local);
	sdc_sha256_start(&packed);
	if (sdc_sha256_add_file(&local, archive->fd, at, name) != 0 ||
		sdc_os_read_at(archive->fd, extra, length, at + name) != 0 ||
		entry->packed > archive->size ||
		sdc_sha256_add_file(&packed, archive->fd, at + name + length, entry->packed) != 0)
		return false;
	read_extra(extra, length, &local, NULL);
	entry->local = sdc_sha256_end(&local);
	entry->packed_bytes = sdc_sha256_end(&packed);
	return true;
}

struct sdc_entry **sdc_archive_sorted(
	const struct sdc_archive *archive, int (*compare)(const void *, const void *))
{
	struct sdc_entry **sorted = calloc(archive->count + 1, sizeof(struct sdc_entry *));

	for (size_t i = 0; sorted && i < archive->count; i++)
		sorted[i] = &archive->entries[i];
	if (sorted)
		qsort(sorted, archive->count, sizeof(struct sdc_entry *), compare);
	return sorted;
}

void sdc_archive_free(struct sdc_archive *archive)
{
	for (size_t i = 0; i < archive->count; i++)
		free(archive->entries[i].name);
	free(archive->entries);
	sdc_os_close(&archive->fd);
}
