/* SHA-256 from the system's library, and digests as text. */
#ifndef SDC_COMMON_DIGEST_H
#define SDC_COMMON_DIGEST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SDC_DIGEST_SIZE 32

struct sdc_digest {
	unsigned char bytes[SDC_DIGEST_SIZE];
};

struct sdc_hex {
	char text[2 * SDC_DIGEST_SIZE + 1];
};

/* It must not be copied or moved once it is started. It need not be ended. */
struct sdc_sha256 {
	uint64_t opaque[64];
};

void sdc_sha256_start(struct sdc_sha256 *hash);
void sdc_sha256_add(struct sdc_sha256 *hash, const void *bytes, size_t size);
struct sdc_digest sdc_sha256_end(struct sdc_sha256 *hash);
struct sdc_digest sdc_sha256_of(const void *bytes, size_t size);

/* Adds @size bytes of @fd from @offset on. Returns 0 or an errno value. */
int sdc_sha256_add_file(struct sdc_sha256 *hash, int fd, uint64_t offset, uint64_t size);

bool sdc_digest_equal(const struct sdc_digest *a, const struct sdc_digest *b);

/* In lower case. sdc_hex(d).text is valid until the end of the full expression. */
struct sdc_hex sdc_hex(const struct sdc_digest *digest);

/* Accepts exactly 64 hexadecimal digits, in either case. */
bool sdc_digest_parse(const char *text, size_t length, struct sdc_digest *digest);

#endif
