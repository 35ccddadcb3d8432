/* Both digests of a file, in one pass over its bytes. */
#ifndef SDC_COMMON_HASHER_H
#define SDC_COMMON_HASHER_H

#include "common/verity.h"

struct sdc_hashes {
	struct sdc_digest sha256, verity;
};

/*
 * Fills @buffer with exactly the @size bytes at @offset. Offsets only grow. Returns 0, or a nonzero
 * value that stops the hashing.
 */
typedef int sdc_fill_fn(void *context, unsigned char *buffer, size_t size, uint64_t offset);

/* Hashes the @size bytes that @fill gives. Returns 0, ENOMEM or what @fill returned. */
int sdc_hash_stream(sdc_fill_fn *fill, void *context, uint64_t size, struct sdc_hashes *hashes);

/* The same for the first @size bytes of @fd. */
int sdc_hash_file(int fd, uint64_t size, struct sdc_hashes *hashes);

#endif
