/*
 * The compression profile deflate-1, which docs/formats.md describes.
 *
 * Much of a CUDA library is compressed already, and deflate is as slow on that as on the rest. So
 * each segment of a block is tested first, and runs of segments that look random ("noise") are
 * stored without trying to compress them. The tests use only integers, so every machine gets the
 * same result. Every constant here is part of the format.
 */
#include "release/zip/deflate.h"

#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

#define LEVEL 5
#define WINDOW_BITS 15
#define MEMORY_LEVEL 8
#define WINDOW ((size_t)1 << WINDOW_BITS)

#define SEGMENT (32 * KIB)
#define MIN_NOISE_SIZE (4 * KIB)

/* The stride is odd so that the sample covers every field of fixed-size records. */
#define HISTOGRAM_STRIDE 7
/* In noise, sampled bytes are equal at most this often, as a percentage of pure chance. */
#define COLLISION_PERCENT 130

/*
 * The search for repeats: a word at every ANCHOR_STRIDE bytes (an anchor) goes into a hash table,
 * and a probe at every PROBE_STRIDE bytes looks for a match in it.
 */
#define WORD 8
#define ANCHOR_STRIDE 32
#define PROBE_STRIDE 512
#define ANCHOR_BITS 12
/* In noise, at most this many percent of the probes find a repeat. */
#define REPEAT_PERCENT 5

#define STORED_HEADER 5
#define MAX_STORED_SIZE ((size_t)65535)

/* An empty final block with fixed codes. */
static const unsigned char stream_end[] = { 0x03, 0x00 };

struct sdc_deflater {
	z_stream stream;
};

uint64_t sdc_deflate_bound(uint64_t size)
{
	return size + STORED_HEADER * DIV_ROUND_UP(size, SEGMENT) + sizeof(stream_end);
}

struct sdc_deflater *sdc_deflater_new(void)
{
	struct sdc_deflater *deflater = calloc(1, sizeof(*deflater));

	if (deflater &&
		deflateInit2(&deflater->stream, LEVEL, Z_DEFLATED, -WINDOW_BITS, MEMORY_LEVEL,
			Z_DEFAULT_STRATEGY) != Z_OK) {
		free(deflater);
		return NULL;
	}
	return deflater;
}

void sdc_deflater_free(struct sdc_deflater *deflater)
{
	if (deflater)
		deflateEnd(&deflater->stream);
	free(deflater);
}

static bool has_flat_histogram(const unsigned char *bytes, size_t size)
{
	uint64_t samples = 0, collisions = 0;
	uint32_t counts[256] = { 0 };

	for (size_t at = 0; at < size; at += HISTOGRAM_STRIDE, samples++)
		collisions += counts[bytes[at]]++;
	return 2 * collisions * 256 * 100 <= samples * (samples - 1) * COLLISION_PERCENT;
}

static size_t anchor_slot(const unsigned char *word)
{
	uint64_t value;

	/* Little-endian, as every supported machine is. */
	memcpy(&value, word, WORD);
	return (size_t)(value * 0x9e3779b97f4a7c15U >> (64 - ANCHOR_BITS));
}

/*
 * Whether a word near @from also occurs at an earlier anchor. Trying ANCHOR_STRIDE consecutive
 * offsets finds a repeat at any distance, since one of them lines up with an anchor.
 */
static bool finds_repeat(const unsigned char *block, size_t from, const uint32_t *anchors)
{
	for (size_t at = from; at < from + ANCHOR_STRIDE; at++) {
		size_t after = anchors[anchor_slot(block + at)];

		if (after && at - (after - 1) <= WINDOW &&
			memcmp(block + after - 1, block + at, WORD) == 0)
			return true;
	}
	return false;
}

/* Random data that repeats has a flat histogram, and still deflates well. */
static bool has_few_repeats(const unsigned char *block, size_t start, size_t end)
{
	uint32_t anchors[1 << ANCHOR_BITS] = { 0 }; /* an offset in the block plus one, or 0 */
	size_t probes = 0, repeats = 0;

	for (size_t at = start - MIN(start, WINDOW); at + ANCHOR_STRIDE + WORD <= end;
		at += ANCHOR_STRIDE) {
		if (at >= start && at % PROBE_STRIDE == 0) {
			probes++;
			repeats += finds_repeat(block, at, anchors);
		}
		anchors[anchor_slot(block + at)] = (uint32_t)at + 1;
	}
	return repeats * 100 <= probes * REPEAT_PERCENT;
}

static bool is_noise(const unsigned char *block, size_t start, size_t end)
{
	return end - start >= MIN_NOISE_SIZE && has_flat_histogram(block + start, end - start) &&
		has_few_repeats(block, start, end);
}

static size_t store_run(const unsigned char *run, size_t size, unsigned char *out)
{
	unsigned char *at = out;

	for (size_t done = 0; done < size; done += MAX_STORED_SIZE) {
		size_t piece = MIN(MAX_STORED_SIZE, size - done);

		at = sdc_put_le(at, 1, 0);
		at = sdc_put_le(at, 2, piece);
		at = sdc_put_le(at, 2, ~piece);
		at = mempcpy(at, run + done, piece);
	}
	return (size_t)(at - out);
}

/* Compresses the run, or stores it if that would not make it smaller. */
static size_t deflate_run(
	z_stream *stream, const unsigned char *run, size_t size, unsigned char *out)
{
	size_t stored = size + STORED_HEADER * DIV_ROUND_UP(size, MAX_STORED_SIZE);

	/* Neither call can fail on a stream that was set up; a full buffer means no gain. */
	deflateReset(stream);
	stream->next_in = run;
	stream->avail_in = (uInt)size;
	stream->next_out = out;
	stream->avail_out = (uInt)(stored + KIB);
	deflate(stream, Z_FULL_FLUSH);
	return stream->total_out < stored ? stream->total_out : store_run(run, size, out);
}

size_t sdc_deflate_block(struct sdc_deflater *deflater, const unsigned char *block, size_t size,
	bool last, unsigned char *out)
{
	size_t segments = DIV_ROUND_UP(size, SEGMENT), length = 0;
	bool noise[SDC_DEFLATE_BLOCK / SEGMENT] = { false };

	for (size_t i = 0; i < segments; i++)
		noise[i] = is_noise(block, i * SEGMENT, MIN((i + 1) * SEGMENT, size));
	for (size_t first = 0, end = 0; first < segments; first = end) {
		const unsigned char *run = block + first * SEGMENT;
		size_t run_size;

		while (end < segments && noise[end] == noise[first])
			end++;
		run_size = MIN(end * SEGMENT, size) - first * SEGMENT;
		if (noise[first])
			length += store_run(run, run_size, out + length);
		else
			length += deflate_run(&deflater->stream, run, run_size, out + length);
	}
	if (!last)
		return length;
	memcpy(out + length, stream_end, sizeof(stream_end));
	return length + sizeof(stream_end);
}
