/* Both digests of a file, in one pass over its bytes. */
#include "common/hasher.h"

#include <stdlib.h>

#include "common/file.h"

int sdc_hash_stream(sdc_fill_fn *fill, void *context, uint64_t size, struct sdc_hashes *hashes)
{
	struct sdc_digest *chunks = calloc(sdc_verity_chunks(size) + 1, sizeof(*chunks));
	unsigned char *buffer = sdc_buffer(MIN(size, SDC_VERITY_CHUNK));
	int error = chunks && buffer ? 0 : ENOMEM;
	struct sdc_sha256 whole;

	sdc_sha256_start(&whole);
	for (uint64_t at = 0; !error && at < size; at += SDC_VERITY_CHUNK) {
		size_t piece = MIN(SDC_VERITY_CHUNK, size - at);

		error = fill(context, buffer, piece, at);
		if (error)
			break;
		sdc_sha256_add(&whole, buffer, piece);
		sdc_verity_hash(buffer, piece, size, &chunks[at / SDC_VERITY_CHUNK]);
	}
	if (!error) {
		hashes->sha256 = sdc_sha256_end(&whole);
		hashes->verity = sdc_verity_end(chunks, size);
	}
	free(buffer);
	free(chunks);
	return error;
}

static int fill_from_file(void *fd, unsigned char *buffer, size_t size, uint64_t offset)
{
	return sdc_os_read_at(*(int *)fd, buffer, size, offset);
}

int sdc_hash_file(int fd, uint64_t size, struct sdc_hashes *hashes)
{
	return sdc_hash_stream(fill_from_file, &fd, size, hashes);
}
