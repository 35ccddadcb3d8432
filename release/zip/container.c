/*
 * Zip readers can disagree about what a malformed archive holds. To rule that out, a release is not
 * parsed: it must equal, byte for byte, what `pack` would write around the same data.
 */
#include "release/zip/container.h"

uint64_t sdc_container_size_limit(const struct sdc_registry *registry)
{
	uint64_t limit = 256 * MIB;

	for (size_t i = 0; i < registry->file_count; i++)
		limit += 4 * registry->files[i].size + 4 * KIB;
	return limit;
}

struct layout_cursor {
	struct sdc_container *container;
	uint64_t at;
	int error;
	const unsigned char *found; /* the bytes at @at, within @buffer */
	unsigned char expected[SDC_ZIP_RECORD_MAX];

	bool in_directory; /* its records are adjacent, so one read serves many */
	unsigned char buffer[16 * KIB];
	uint64_t buffer_start, buffer_end;
};

static bool read_ahead(struct layout_cursor *cursor, size_t length)
{
	if (length > cursor->container->size - cursor->at)
		return false;
	if (cursor->at + length > cursor->buffer_end) {
		size_t size = cursor->in_directory
			? MIN(sizeof(cursor->buffer), cursor->container->size - cursor->at)
			: length;

		cursor->error =
			sdc_os_read_at(cursor->container->fd, cursor->buffer, size, cursor->at);
		cursor->buffer_start = cursor->at;
		cursor->buffer_end = cursor->at + size;
	}
	cursor->found = cursor->buffer + (cursor->at - cursor->buffer_start);
	return !cursor->error;
}

/* Advances over up to @length bytes that match the expected ones. Returns true if all do. */
static bool skip_matching(struct layout_cursor *cursor, size_t length)
{
	size_t same = 0;

	while (same < length && cursor->found[same] == cursor->expected[same])
		same++;
	cursor->at += same;
	return same == length;
}

static bool match_record(struct layout_cursor *cursor, size_t length)
{
	return read_ahead(cursor, length) && skip_matching(cursor, length);
}

static bool match_member(struct layout_cursor *cursor, struct sdc_zip_member *member)
{
	member->offset = cursor->at;
	if (!read_ahead(cursor, sdc_zip_local_header(member, cursor->expected)))
		return false;
	/* The CRC and compressed size cannot be predicted. Inflating the data checks both. */
	sdc_zip_read_local_header(member, cursor->found);
	if (!skip_matching(cursor, sdc_zip_local_header(member, cursor->expected)) ||
		member->packed > cursor->container->size - cursor->at ||
		(!member->deflated && member->packed != member->file->size))
		return false;
	cursor->at += member->packed;
	return true;
}

enum sidecar_status sdc_container_compare(
	struct sdc_container *container, struct sdc_report *report)
{
	size_t count = container->registry->file_count;
	struct layout_cursor cursor = { .container = container };
	uint64_t directory;
	bool exact = true;

	for (size_t i = 0; exact && i < count; i++)
		exact = match_member(&cursor, &container->members[i]);
	directory = cursor.at;
	cursor.in_directory = true;
	for (size_t i = 0; exact && i < count; i++)
		exact = match_record(
			&cursor, sdc_zip_central_header(&container->members[i], cursor.expected));
	exact = exact &&
		match_record(&cursor,
			sdc_zip_end(count, directory, cursor.at - directory, cursor.expected));
	container->exact = exact && cursor.at == container->size;
	container->first_difference = cursor.at;
	return cursor.error ? sdc_fail_errno(report, cursor.error, container->name, "read it")
			    : SIDECAR_OK;
}
