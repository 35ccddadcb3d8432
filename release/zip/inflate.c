#include "release/zip/inflate.h"

#include <stdlib.h>

#include "common/file.h"

#define INPUT_SIZE (128 * KIB)

static int fail_damaged(struct sdc_inflater *inflater, const char *damage)
{
	inflater->damage = damage;
	return EBADMSG;
}

int sdc_inflater_open(struct sdc_inflater *inflater, int fd, const struct sdc_zip_member *member)
{
	unsigned char header[SDC_ZIP_RECORD_MAX];

	*inflater = (struct sdc_inflater){ member, .fd = fd, .left = member->packed,
		.offset = member->offset + sdc_zip_local_header(member, header) };
	if (!member->deflated)
		return 0;
	inflater->input = malloc(MIN(member->packed, INPUT_SIZE) + 1);
	inflater->started = inflater->input && inflateInit2(&inflater->stream, -MAX_WBITS) == Z_OK;
	return inflater->started ? 0 : ENOMEM;
}

static int read_input(struct sdc_inflater *inflater, unsigned char *buffer, size_t size)
{
	int error = sdc_os_read_at(inflater->fd, buffer, size, inflater->offset);

	inflater->offset += size;
	inflater->left -= size;
	return error;
}

/* Inflates until @buffer is full or the data ends. stream.avail_out is then the room left. */
static int inflate_into(struct sdc_inflater *inflater, unsigned char *buffer, size_t size)
{
	z_stream *stream = &inflater->stream;

	stream->next_out = buffer;
	stream->avail_out = (uInt)size;
	while (stream->avail_out > 0 && !inflater->ended) {
		int result;

		if (stream->avail_in == 0 && inflater->left > 0) {
			stream->next_in = inflater->input;
			stream->avail_in = (uInt)MIN(inflater->left, INPUT_SIZE);
			result = read_input(inflater, inflater->input, stream->avail_in);
			if (result)
				return result;
		}
		result = inflate(stream, Z_NO_FLUSH);
		inflater->ended = result == Z_STREAM_END;
		if (result == Z_MEM_ERROR)
			return ENOMEM;
		if (result != Z_OK && !inflater->ended)
			return fail_damaged(
				inflater, stream->msg ? stream->msg : "it ends too early");
	}
	return 0;
}

int sdc_inflater_read(struct sdc_inflater *inflater, unsigned char *buffer, size_t size)
{
	int error = inflater->member->deflated ? inflate_into(inflater, buffer, size)
					       : read_input(inflater, buffer, size);

	if (error)
		return error;
	if (inflater->stream.avail_out > 0)
		return fail_damaged(inflater, "it ends too early");
	inflater->crc = (uint32_t)crc32(inflater->crc, buffer, (uInt)size);
	return 0;
}

int sdc_inflater_finish(struct sdc_inflater *inflater)
{
	unsigned char byte;
	int error = inflater->member->deflated ? inflate_into(inflater, &byte, 1) : 0;

	if (error)
		return error;
	if (inflater->member->deflated && inflater->stream.avail_out == 0)
		return fail_damaged(inflater, "it goes on past its pinned size");
	if (inflater->left > 0 || inflater->stream.avail_in > 0)
		return fail_damaged(inflater, "other bytes follow it");
	return inflater->crc == inflater->member->crc ? 0
						      : fail_damaged(inflater, "its CRC is wrong");
}

void sdc_inflater_close(struct sdc_inflater *inflater)
{
	if (inflater->started)
		inflateEnd(&inflater->stream);
	free(inflater->input);
}
