/* Parses the zip records that section 4.3 of PKWARE's APPNOTE defines. */
#include "release/zip/central_directory.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/sniff.h"

#define LOCAL_SIZE 30
#define CENTRAL_SIZE 46
#define END_SIZE 22
#define LOCATOR_SIZE 20
#define END64_SIZE 56
#define MAX_FIELD 0xffff
#define BUFFER_SIZE (CENTRAL_SIZE + 3 * (size_t)MAX_FIELD)

struct directory_parser {
	struct sdc_archive *archive;
	unsigned char *bytes;
	uint64_t at, stop, count; /* the directory's next record, its end, and its entry count */
	int error;
};

/* Reads @size bytes at @at into the buffer. They must start with @signature, unless it is NULL. */
static bool read_record(
	struct directory_parser *parser, uint64_t at, size_t size, const char *signature)
{
	const struct sdc_archive *archive = parser->archive;

	if (at > archive->size || size > archive->size - at)
		return false;
	parser->error = archive->read ? archive->read(archive->context, parser->bytes, size, at)
				      : sdc_os_read_at(archive->fd, parser->bytes, size, at);
	return !parser->error && (!signature || memcmp(parser->bytes, signature, 4) == 0);
}

static uint64_t field(const struct directory_parser *parser, size_t at, size_t width)
{
	return sdc_get_le(parser->bytes + at, width);
}

/* Returns true if there is an end record at @at, and it leads to a central directory. */
static bool parse_end_record(struct directory_parser *parser, uint64_t at)
{
	struct sdc_archive *archive = parser->archive;
	uint64_t size, offset, comment;

	if (!read_record(parser, at, END_SIZE, "PK\5\6"))
		return false;
	parser->count = field(parser, 10, 2);
	size = field(parser, 12, 4);
	offset = field(parser, 16, 4);
	archive->end = at + END_SIZE;
	comment = MIN(field(parser, 20, 2), archive->size - archive->end);
	archive->suffix = archive->size - archive->end - comment;
	if (!read_record(parser, archive->end, comment, NULL))
		return false;
	archive->comment = sdc_sha256_of(parser->bytes, comment);
	archive->zip64 = read_record(parser, at - LOCATOR_SIZE, LOCATOR_SIZE, "PK\6\7");
	parser->stop = at;
	if (archive->zip64) {
		parser->stop = field(parser, 8, 8);
		/* If data was prepended to the zip, the record is not where its locator says. */
		if (!read_record(parser, parser->stop, END64_SIZE, "PK\6\6"))
			parser->stop = at - LOCATOR_SIZE - END64_SIZE;
		if (!read_record(parser, parser->stop, END64_SIZE, "PK\6\6"))
			return false;
		parser->count = field(parser, 32, 8);
		size = field(parser, 40, 8);
		offset = field(parser, 48, 8);
	}
	if (size > parser->stop || offset > parser->stop - size)
		return false;
	archive->directory = parser->at = parser->stop - size;
	archive->prefix = parser->at - offset;
	return size == 0 || read_record(parser, parser->at, 4, "PK\1\2");
}

static bool find_end_record(struct directory_parser *parser)
{
	uint64_t size = parser->archive->size;

	for (uint64_t back = END_SIZE; back <= MIN(size, END_SIZE + MAX_FIELD) && !parser->error;
		back++) {
		if (parse_end_record(parser, size - back))
			return true;
	}
	return false;
}

/*
 * Hashes the extra fields, except for the Zip64 one. That only holds sizes and an offset, which are
 * stored in @entry unless it is NULL.
 */
static void read_extra(
	const unsigned char *at, size_t size, struct sdc_sha256 *hash, struct sdc_zip_entry *entry)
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

static bool read_entry(struct directory_parser *parser)
{
	struct sdc_archive *archive = parser->archive;
	struct sdc_zip_entry *entry;
	struct sdc_sha256 hash;
	size_t name, extra, comment;

	if (!read_record(parser, parser->at, CENTRAL_SIZE, "PK\1\2"))
		return false;
	name = field(parser, 28, 2);
	extra = field(parser, 30, 2);
	comment = field(parser, 32, 2);
	if (!read_record(parser, parser->at, CENTRAL_SIZE + name + extra + comment, NULL))
		return false;
	parser->at += CENTRAL_SIZE + name + extra + comment;
	entry = sdc_grow(archive->entries, archive->count, sizeof(*entry));
	if (!entry) {
		parser->error = ENOMEM;
		return false;
	}
	archive->entries = entry;
	entry += archive->count;
	*entry = (struct sdc_zip_entry){
		.name = copy_name(parser->bytes + CENTRAL_SIZE, name),
		.place = archive->count++,
		.made_by = (unsigned)field(parser, 4, 2),
		.needed = (unsigned)field(parser, 6, 2),
		.flags = (unsigned)field(parser, 8, 2),
		.method = (unsigned)field(parser, 10, 2),
		.time = (uint32_t)field(parser, 12, 4),
		.crc = (uint32_t)field(parser, 16, 4),
		.packed = field(parser, 20, 4),
		.size = field(parser, 24, 4),
		.internal = (unsigned)field(parser, 36, 2),
		.attributes = (uint32_t)field(parser, 38, 4),
		.offset = field(parser, 42, 4),
		.comment = sdc_sha256_of(parser->bytes + CENTRAL_SIZE + name + extra, comment),
	};
	sdc_sha256_start(&hash);
	read_extra(parser->bytes + CENTRAL_SIZE + name, extra, &hash, entry);
	entry->extra = sdc_sha256_end(&hash);
	parser->error = entry->name ? 0 : ENOMEM;
	return entry->name;
}

static const char *describe_damage(struct directory_parser *parser, bool has_end_record)
{
	if (sdc_is_split_name(parser->archive->path))
		return "is " SDC_SPLIT_PART;
	if (has_end_record)
		return "its central directory is damaged";
	if (parser->archive->size == 0)
		return "is empty";
	return read_record(parser, 0, 4, "PK\3\4")
		? "is a zip that is cut short or damaged at its end"
		: "is not a zip archive";
}

enum sidecar_status sdc_archive_list(struct sdc_archive *archive, struct sdc_report *report)
{
	struct directory_parser parser = { .archive = archive, .bytes = malloc(BUFFER_SIZE) };
	enum sidecar_status status = SIDECAR_OK;
	bool found, complete;

	if (!parser.bytes)
		return sdc_fail_memory(report);
	complete = found = find_end_record(&parser);
	while (complete && parser.at < parser.stop)
		complete = read_entry(&parser);
	/* Writers without Zip64 let the count wrap around. */
	complete = complete && parser.at == parser.stop &&
		((archive->count ^ parser.count) & MAX_FIELD) == 0;
	if (parser.error)
		status = sdc_fail_errno(report, parser.error, archive->path, "read it");
	else if (!complete)
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, archive->path,
			"%s, so its members cannot be compared" SDC_FIX
			"fetch it again, or name the right file",
			describe_damage(&parser, found));
	free(parser.bytes);
	return status;
}

bool sdc_archive_hash_stored(const struct sdc_archive *archive, struct sdc_zip_entry *entry)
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

struct sdc_zip_entry **sdc_archive_sorted(
	const struct sdc_archive *archive, int (*compare)(const void *, const void *))
{
	struct sdc_zip_entry **sorted = calloc(archive->count + 1, sizeof(struct sdc_zip_entry *));

	for (size_t i = 0; sorted && i < archive->count; i++)
		sorted[i] = &archive->entries[i];
	if (sorted)
		qsort(sorted, archive->count, sizeof(struct sdc_zip_entry *), compare);
	return sorted;
}

void sdc_archive_free(struct sdc_archive *archive)
{
	for (size_t i = 0; i < archive->count; i++)
		free(archive->entries[i].name);
	free(archive->entries);
	sdc_os_close(&archive->fd);
}
