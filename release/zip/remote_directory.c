/* Finds the wanted members of a remote zip, reading no more of its end than is needed. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "release/zip/central_directory.h"
#include "release/zip/remote.h"

#define END_SIZE 22
#define CENTRAL_SIZE 46
#define LOCAL_SIZE 30
#define METHOD_STORE 0
#define METHOD_DEFLATE 8
#define FLAG_ENCRYPTED 1

/* What a zip by another tool may add: for each member, and in comments and other entries. */
#define ROOM_PER_HEADER ((uint64_t)512)
#define ROOM_PER_ZIP MIB
#define ROOM_PER_SOURCE (16 * MIB)

/* The last @length bytes of the zip. */
struct tail {
	const struct sdc_remote_zip *zip;
	unsigned char *bytes;
	uint64_t length, expected, limit;
	enum sidecar_status status;
};

/* Deflate's fixed codes take at most 9 bits for a byte. */
static uint64_t packed_limit(uint64_t size)
{
	return size + size / 8 + KIB;
}

uint64_t sdc_remote_size_limit(const struct sdc_registry *registry)
{
	uint64_t limit = ROOM_PER_ZIP;

	for (size_t i = 0; i < registry->file_count; i++)
		limit += packed_limit(registry->files[i].size) + 2 * ROOM_PER_HEADER;
	return limit;
}

enum sidecar_status sdc_source_check_growth(const struct sdc_remote_zip *archive, uint64_t inflated,
	uint64_t read, uint64_t allowance, const char *fix)
{
	if (inflated <= 64 * MIB + allowance + 32 * read)
		return SIDECAR_OK;
	return sdc_fail(archive->report, SIDECAR_INTEGRITY_FAILED, archive->name,
		"expands without limit: %" PRIu64 " bytes of it give %" PRIu64 " or more" SDC_FIX
		"%s",
		read, inflated, fix);
}

enum sidecar_status sdc_remote_read_all(
	const struct sdc_remote_zip *zip, void *bytes, size_t size, uint64_t offset, uint64_t until)
{
	enum sidecar_status status = SIDECAR_OK;

	for (size_t done = 0, piece; status == SIDECAR_OK && done < size; done += piece) {
		piece = size - done;
		status = zip->read(zip->context, (char *)bytes + done, &piece, offset + done,
			MAX(until, offset + size));
	}
	return status;
}

static enum sidecar_status extend(struct tail *tail, uint64_t least)
{
	const struct sdc_remote_zip *zip = tail->zip;
	uint64_t length = MIN(MAX(least, MAX(tail->expected, 4 * tail->length)), tail->limit);
	size_t more = length - tail->length;
	unsigned char *bytes = realloc(tail->bytes, length);

	if (!bytes)
		return sdc_fail_memory(zip->report);
	memmove(bytes + more, bytes, tail->length);
	tail->bytes = bytes;
	tail->length = length;
	return sdc_remote_read_all(zip, bytes, more, zip->size - length, 0);
}

static int read_tail(void *context, void *bytes, size_t size, uint64_t offset)
{
	struct tail *tail = context;
	uint64_t back = tail->zip->size - offset;

	if (tail->status == SIDECAR_OK && back > tail->length && back <= tail->limit)
		tail->status = extend(tail, back);
	if (tail->status != SIDECAR_OK || back > tail->length)
		return ERANGE;
	if (size > 0)
		memcpy(bytes, tail->bytes + tail->length - back, size);
	return 0;
}

static enum sidecar_status read_directory(const struct sdc_remote_zip *zip,
	const struct sdc_registry *registry, struct sdc_archive *archive)
{
	struct tail tail = { zip, .expected = END_SIZE };
	struct sdc_report own = SDC_REPORT_INIT;
	enum sidecar_status status;

	/* This is the size of the directory that `pack` writes, so one read is usually enough. */
	for (size_t i = 0; i < registry->file_count; i++)
		tail.expected += CENTRAL_SIZE + strlen(registry->files[i].name);
	tail.limit = MIN(zip->size,
		(zip->is_source ? ROOM_PER_SOURCE : ROOM_PER_ZIP) +
			ROOM_PER_HEADER * registry->file_count);
	*archive = (struct sdc_archive){ zip->name, -1, zip->size, .read = read_tail,
		.context = &tail };
	status = sdc_archive_list(archive, &own);
	archive->context = NULL;
	free(tail.bytes);
	if (status == SIDECAR_OK || tail.status != SIDECAR_OK)
		return tail.status;
	if (status == SIDECAR_OUT_OF_MEMORY)
		return sdc_fail_memory(zip->report);
	return sdc_fail(zip->report, SIDECAR_INTEGRITY_FAILED, zip->name,
		"its %" PRIu64
		" bytes are cut short or damaged at their end, or list far more than "
		"the package" SDC_FIX SDC_REMOTE_FIX,
		zip->size);
}

/* A repacked zip may have the files below extra folders. */
static const struct sdc_file *file_for(const struct sdc_registry *registry, const char *name)
{
	const struct sdc_file *file = sdc_registry_file(registry, name);

	while (!file && (name = strchr(name, '/')))
		file = sdc_registry_file(registry, ++name);
	return file;
}

/* Sets found[i] to the entry for file i: the first that has its size, or else any. */
static void match_entries(const struct sdc_archive *archive, const struct sdc_registry *registry,
	const struct sdc_zip_entry **found)
{
	for (size_t i = 0; i < archive->count; i++) {
		const struct sdc_file *file = file_for(registry, archive->entries[i].name);
		const struct sdc_zip_entry **slot = file ? &found[file - registry->files] : NULL;

		if (slot && (!*slot || (*slot)->size != file->size))
			*slot = &archive->entries[i];
	}
}

static int compare_sizes(const void *a, const void *b)
{
	const uint64_t first = (*(const struct sdc_zip_entry *const *)a)->size;
	const uint64_t second = (*(const struct sdc_zip_entry *const *)b)->size;

	return (first > second) - (first < second);
}

/* Sets found[i] to the only entry that has the size of file i. Returns false without memory. */
static bool match_sizes(const struct sdc_archive *archive, const struct sdc_registry *registry,
	const struct sdc_zip_entry **found)
{
	struct sdc_zip_entry **sorted = sdc_archive_sorted(archive, compare_sizes);

	if (!sorted)
		return false;
	for (size_t i = 0; i < registry->file_count; i++) {
		const struct sdc_zip_entry like = { .size = registry->files[i].size }, *key = &like;
		struct sdc_zip_entry **at = bsearch(&key, sorted, archive->count,
			sizeof(struct sdc_zip_entry *), compare_sizes);

		if (at && (at == sorted || at[-1]->size != like.size) &&
			(!at[1] || at[1]->size != like.size))
			found[i] = *at;
	}
	free(sorted);
	return true;
}

static enum sidecar_status check_entry(const struct sdc_remote_zip *zip,
	const struct sdc_archive *archive, const struct sdc_file *file,
	const struct sdc_zip_entry *entry, struct sdc_report *report)
{
	const uint64_t room = archive->directory - archive->prefix;

	if (entry->size != file->size)
		return sdc_fail(report, SIDECAR_INTEGRITY_FAILED, file->name,
			"has %" PRIu64
			" bytes in %s, but the registry pins %" PRIu64 SDC_FIX SDC_REMOTE_FIX,
			entry->size, zip->name, file->size);
	if ((entry->method != METHOD_STORE && entry->method != METHOD_DEFLATE) ||
		(entry->flags & FLAG_ENCRYPTED))
		return sdc_fail(report, SIDECAR_INTEGRITY_FAILED, file->name,
			"is encrypted, or compressed with another method than deflate, in "
			"%s" SDC_FIX "%s",
			zip->name,
			zip->is_source ? "take it from another archive"
				       : "publish the zip that `pack` wrote");
	if (entry->packed > packed_limit(file->size) || entry->offset > room ||
		LOCAL_SIZE + entry->packed > room - entry->offset)
		return sdc_fail(report, SIDECAR_INTEGRITY_FAILED, file->name,
			"has an impossible place or compressed size in %s" SDC_FIX SDC_REMOTE_FIX,
			zip->name);
	return SIDECAR_OK;
}

static struct sdc_remote_member member_of(const struct sdc_archive *archive,
	const struct sdc_file *file, const struct sdc_zip_entry *entry)
{
	const uint64_t offset = archive->prefix + entry->offset;
	uint64_t length = archive->directory - offset;

	if (entry->place + 1 < archive->count && entry[1].offset > entry->offset)
		length = MIN(length, entry[1].offset - entry->offset);
	length = MIN(length, entry->packed + ROOM_PER_HEADER);
	return (struct sdc_remote_member){ file, offset, offset + length, offset + length,
		entry->packed, entry->crc, entry->method == METHOD_DEFLATE };
}

static int compare_offsets(const void *a, const void *b)
{
	uint64_t first = ((const struct sdc_remote_member *)a)->offset;
	uint64_t second = ((const struct sdc_remote_member *)b)->offset;

	return (first > second) - (first < second);
}

static void join_neighbours(struct sdc_remote_member *members, size_t count)
{
	qsort(members, count, sizeof(*members), compare_offsets);
	for (size_t i = count; i > 1; i--) {
		if (members[i - 2].end == members[i - 1].offset)
			members[i - 2].until = members[i - 1].until;
	}
}

enum sidecar_status sdc_remote_list(const struct sdc_remote_zip *zip,
	const struct sdc_registry *registry, const bool *present,
	struct sdc_remote_member **members, size_t *count)
{
	const struct sdc_zip_entry **found =
		calloc(registry->file_count, sizeof(struct sdc_zip_entry *));
	struct sdc_archive archive = { .fd = -1 };
	enum sidecar_status status;

	*count = 0;
	*members = calloc(registry->file_count, sizeof(**members));
	status = found && *members ? read_directory(zip, registry, &archive)
				   : sdc_fail_memory(zip->report);
	if (status == SIDECAR_OK && !zip->is_source)
		match_entries(&archive, registry, found);
	else if (status == SIDECAR_OK && !match_sizes(&archive, registry, found))
		status = sdc_fail_memory(zip->report);
	for (size_t i = 0; status == SIDECAR_OK && i < registry->file_count; i++) {
		if (present[i] || (zip->is_source && !found[i]))
			continue;
		status = found[i]
			? check_entry(zip, &archive, &registry->files[i], found[i], zip->report)
			: sdc_fail(zip->report, SIDECAR_PACKAGE_INCOMPLETE, registry->files[i].name,
				  "is missing from %s" SDC_FIX SDC_REMOTE_FIX, zip->name);
		if (status == SIDECAR_OK)
			(*members)[(*count)++] = member_of(&archive, &registry->files[i], found[i]);
	}
	if (status == SIDECAR_OK)
		join_neighbours(*members, *count);
	sdc_archive_free(&archive);
	free(found);
	return status;
}

enum sidecar_status sdc_remote_list_sized(const struct sdc_remote_zip *zip,
	const struct sdc_registry *registry,
	const struct sdc_file *(*file_of_size)(void *context, uint64_t size), void *context,
	struct sdc_remote_member **members, size_t *count, struct sdc_report *unreadable)
{
	struct sdc_archive archive = { .fd = -1 };
	enum sidecar_status status = read_directory(zip, registry, &archive);

	*count = 0;
	*members = calloc(archive.count + 1, sizeof(**members));
	if (status == SIDECAR_OK && !*members)
		status = sdc_fail_memory(zip->report);
	for (size_t i = 0; status == SIDECAR_OK && i < archive.count; i++) {
		const struct sdc_file *file = file_of_size(context, archive.entries[i].size);

		if (file &&
			check_entry(zip, &archive, file, &archive.entries[i], unreadable) ==
				SIDECAR_OK)
			(*members)[(*count)++] = member_of(&archive, file, &archive.entries[i]);
	}
	if (status == SIDECAR_OK)
		join_neighbours(*members, *count);
	sdc_archive_free(&archive);
	return status;
}
