/* Feeds libarchive from a range of a file, with reads that do not move the file position. */
#include "release/zip/reader.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define BUFFER_SIZE (128 * KIB)

static la_ssize_t read_more(struct archive *archive, void *context, const void **bytes)
{
	struct sdc_reader *reader = context;
	size_t size = MIN(BUFFER_SIZE, reader->size - MIN(reader->position, reader->size));

	(void)archive;
	reader->error =
		sdc_os_read_at(reader->fd, reader->buffer, size, reader->start + reader->position);
	reader->position += size;
	*bytes = reader->buffer;
	return reader->error ? ARCHIVE_FATAL : (la_ssize_t)size;
}

static la_int64_t seek(struct archive *archive, void *context, la_int64_t offset, int whence)
{
	struct sdc_reader *reader = context;
	uint64_t base = whence == SEEK_SET ? 0
		: whence == SEEK_CUR       ? reader->position
					   : reader->size;
	uint64_t position = base + (uint64_t)offset;

	(void)archive;
	if (position > INT64_MAX)
		return ARCHIVE_FATAL;
	reader->position = position;
	return (la_int64_t)position;
}

bool sdc_reader_open(
	struct sdc_reader *reader, enum sdc_reader_mode how, int fd, uint64_t start, uint64_t size)
{
	*reader = (struct sdc_reader){ .fd = fd, .start = start, .size = size };
	reader->archive = archive_read_new();
	reader->buffer = sdc_buffer(BUFFER_SIZE);
	if (!reader->archive || !reader->buffer) {
		reader->error = ENOMEM;
		return false;
	}
	errno = 0;
	if (how == SDC_ANY_ARCHIVE) {
		archive_read_support_filter_gzip(reader->archive);
		archive_read_support_format_tar(reader->archive);
	}
	/* libarchive converts names to the thread's locale, and gives NULL if it cannot. */
	reader->locale = sdc_os_utf8_locale_begin();
	archive_read_support_format_zip_seekable(reader->archive);
	archive_read_set_seek_callback(reader->archive, seek);
	/* archive_read_open() would not notice if this failed. */
	archive_read_set_read_callback(reader->archive, read_more);
	return archive_read_set_callback_data(reader->archive, reader) == ARCHIVE_OK &&
		archive_read_open1(reader->archive) == ARCHIVE_OK;
}

int sdc_reader_next(struct sdc_reader *reader, struct archive_entry **entry)
{
	int result = archive_read_next_header(reader->archive, entry);

	/* Warnings are about a name's encoding or inconsistent headers. We check both ourselves. */
	if (result == ARCHIVE_OK || result == ARCHIVE_WARN)
		return 1;
	return result == ARCHIVE_EOF ? 0 : -1;
}

const char *sdc_reader_error_text(struct sdc_reader *reader)
{
	const char *cause = reader->archive ? archive_error_string(reader->archive) : NULL;

	/* libarchive reports only some failed allocations as ENOMEM, so look at errno too. */
	if (reader->archive && (errno == ENOMEM || archive_errno(reader->archive) == ENOMEM))
		reader->error = ENOMEM;
	return cause ? cause : "it ends too early";
}

void sdc_reader_close(struct sdc_reader *reader)
{
	archive_read_free(reader->archive);
	free(reader->buffer);
	sdc_os_utf8_locale_end(reader->locale);
}
