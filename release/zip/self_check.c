/*
 * Checks that this machine's zlib gives exactly the bytes of the profile deflate-1. Replacements
 * such as zlib-ng give valid but different output.
 */
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "common/digest.h"
#include "release/zip/deflate.h"

#define SAMPLE_SIZE (320 * KIB)
#define SHORT_SAMPLE_SIZE 300
#define SAMPLE_DIGEST "0ec6460f384093fe6c2b87c464ba426ceb3cc1e016a0baca1783843dba9eba95"

static uint32_t next_random(uint32_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 17;
	*state ^= *state << 5;
	return *state;
}

/*
 * Generates literals from alphabets of varying size, and matches of all lengths and distances,
 * since compressors differ on those. The sample is long enough to slide the window and to fill
 * deflate blocks.
 */
static void make_sample(unsigned char *sample)
{
	uint32_t state = 1;

	for (size_t at = 0; at < SAMPLE_SIZE;) {
		uint32_t shape = next_random(&state);
		size_t distance = 1 + next_random(&state) % (2U << shape % 16);
		size_t length = 1 + next_random(&state) % (shape >> 4 & 15 ? 12 : 300);
		uint32_t variety = 2U << (at / (16 * KIB) % 7);
		bool copy = distance <= at && shape >> 8 & 1;

		for (; length > 0 && at < SAMPLE_SIZE; length--, at++)
			sample[at] = (unsigned char)(copy ? sample[at - distance]
							  : next_random(&state) % variety);
	}
}

enum sidecar_status sdc_deflate_self_check(struct sdc_report *report)
{
	static const size_t sizes[] = { SAMPLE_SIZE, SHORT_SAMPLE_SIZE };
	unsigned char *sample = malloc(SAMPLE_SIZE + SDC_DEFLATE_BUFFER_SIZE);
	struct sdc_deflater *deflater = sdc_deflater_new();
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_sha256 hash;
	struct sdc_digest digest;

	if (!sample || !deflater) {
		status = sdc_fail_memory(report);
		goto done;
	}
	make_sample(sample);
	sdc_sha256_start(&hash);
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		unsigned char *out = sample + SAMPLE_SIZE;

		sdc_sha256_add(
			&hash, out, sdc_deflate_block(deflater, sample, sizes[i], true, out));
	}
	digest = sdc_sha256_end(&hash);
	if (strcmp(sdc_hex(&digest).text, SAMPLE_DIGEST) != 0)
		status = sdc_fail(report, SIDECAR_COMPRESSOR_MISMATCH, NULL,
			"this machine's zlib (%s) does not give the bytes of the profile deflate-1 "
			"(sample %s), so the release could not be reproduced elsewhere" SDC_FIX
			"pack with the original zlib (in a Debian or Ubuntu container, or through "
			"LD_LIBRARY_PATH), or add SIDECAR_COMPRESSION(\"store\") to the registry",
			zlibVersion(), sdc_hex(&digest).text);
done:
	sdc_deflater_free(deflater);
	free(sample);
	return status;
}
