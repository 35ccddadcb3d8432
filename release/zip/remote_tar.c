/* The header is POSIX's "ustar Interchange Format". Extended headers are passed over as data. */
#include "release/zip/remote_tar.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define BUFFER_SIZE (128 * KIB)
#define WITH_GZIP_HEADER 16

#define BLOCK 512
#define SIZE_AT 124
#define SIZE_DIGITS 12
#define CHECKSUM_AT 148
#define CHECKSUM_DIGITS 8
#define TYPE_AT 156

enum sidecar_status sdc_tar_open(struct sdc_tar *tar)
{
	tar->input = malloc(BUFFER_SIZE);
	tar->skipped = malloc(BUFFER_SIZE);
	tar->started = inflateInit2(&tar->stream, MAX_WBITS + WITH_GZIP_HEADER) == Z_OK;
	return tar->input && tar->skipped && tar->started ? SIDECAR_OK
							  : sdc_fail_memory(tar->archive->report);
}

static enum sidecar_status damaged(const struct sdc_tar *tar, const char *how)
{
	return sdc_fail(tar->archive->report, SIDECAR_INTEGRITY_FAILED, tar->archive->name,
		"is damaged (%s)" SDC_FIX SDC_REMOTE_FIX, how);
}

static enum sidecar_status refill(struct sdc_tar *tar)
{
	const struct sdc_remote_zip *archive = tar->archive;
	size_t size = MIN(BUFFER_SIZE, archive->size - tar->read);
	enum sidecar_status status;

	if (size == 0)
		return sdc_fail(archive->report, SIDECAR_INTEGRITY_FAILED, archive->name,
			"is cut short after %" PRIu64 " bytes" SDC_FIX SDC_REMOTE_FIX,
			archive->size);
	status = archive->read(archive->context, tar->input, &size, tar->read, archive->size);
	tar->read += size;
	tar->stream.next_in = tar->input;
	tar->stream.avail_in = (uInt)size;
	return status;
}

enum sidecar_status sdc_tar_read(struct sdc_tar *tar, unsigned char *bytes, size_t size)
{
	z_stream *stream = &tar->stream;
	enum sidecar_status status = SIDECAR_OK;

	stream->next_out = bytes;
	stream->avail_out = (uInt)size;
	while (status == SIDECAR_OK && stream->avail_out > 0) {
		const int result = inflate(stream, Z_NO_FLUSH);

		/* A gzip file may be several, one after the other. */
		if (result == Z_STREAM_END)
			inflateReset(stream);
		else if (result == Z_BUF_ERROR)
			status = refill(tar);
		else if (result == Z_MEM_ERROR)
			status = sdc_fail_memory(tar->archive->report);
		else if (result != Z_OK)
			status = damaged(tar, stream->msg ? stream->msg : "its data is invalid");
	}
	tar->inflated += size;
	if (status != SIDECAR_OK)
		return status;
	return sdc_source_check_growth(
		tar->archive, tar->inflated, tar->read, tar->allowance, SDC_REMOTE_FIX);
}

static uint64_t octal(const unsigned char *field, size_t width)
{
	uint64_t value = 0;
	size_t at = 0;

	while (at < width && field[at] == ' ')
		at++;
	for (; at < width && field[at] >= '0' && field[at] <= '7'; at++)
		value = 8 * value + (field[at] & 7U);
	return value;
}

/* The checksum's own field counts as blanks. */
static uint64_t checksum(const unsigned char *header)
{
	uint64_t sum = 0;

	for (size_t i = 0; i < BLOCK; i++)
		sum += i >= CHECKSUM_AT && i < CHECKSUM_AT + CHECKSUM_DIGITS ? ' ' : header[i];
	return sum;
}

static enum sidecar_status read_header(struct sdc_tar *tar, unsigned char header[BLOCK])
{
	enum sidecar_status status = SIDECAR_OK;

	while (status == SIDECAR_OK && tar->inflated < tar->next_header)
		status = sdc_tar_read(
			tar, tar->skipped, MIN(BUFFER_SIZE, tar->next_header - tar->inflated));
	return status == SIDECAR_OK ? sdc_tar_read(tar, header, BLOCK) : status;
}

enum sidecar_status sdc_tar_next(struct sdc_tar *tar, bool *found, uint64_t *size)
{
	static const unsigned char end[BLOCK];
	unsigned char header[BLOCK];

	for (*found = false; !*found;) {
		const enum sidecar_status status = read_header(tar, header);

		if (status != SIDECAR_OK || memcmp(header, end, BLOCK) == 0)
			return status;
		if (checksum(header) != octal(header + CHECKSUM_AT, CHECKSUM_DIGITS))
			return damaged(tar,
				tar->inflated == BLOCK
					? "what gzip has compressed is no tar archive"
					: "a tar header is wrong");
		/* Links, devices, folders and FIFOs have no data, whatever size they state. */
		*size = header[TYPE_AT] >= '1' && header[TYPE_AT] <= '6'
			? 0
			: octal(header + SIZE_AT, SIZE_DIGITS);
		tar->next_header = tar->inflated + DIV_ROUND_UP(*size, BLOCK) * BLOCK;
		*found = header[TYPE_AT] == '0' || header[TYPE_AT] == '\0';
	}
	return SIDECAR_OK;
}

void sdc_tar_close(struct sdc_tar *tar)
{
	if (tar->started)
		inflateEnd(&tar->stream);
	free(tar->skipped);
	free(tar->input);
}
