/* SHA-256 from libcrypto. */
#include "common/digest.h"

/*
 * Unlike EVP, the plain SHA256_* calls allocate nothing, read no configuration file and register no
 * exit handler in the host. OpenSSL 3 deprecates them.
 */
#define OPENSSL_SUPPRESS_DEPRECATED
#include <openssl/sha.h>

_Static_assert(sizeof(SHA256_CTX) <= sizeof(struct sdc_sha256), "it must fit");

void sdc_sha256_start(struct sdc_sha256 *hash)
{
	SHA256_Init((void *)hash);
}

void sdc_sha256_add(struct sdc_sha256 *hash, const void *bytes, size_t size)
{
	SHA256_Update((void *)hash, bytes, size);
}

struct sdc_digest sdc_sha256_end(struct sdc_sha256 *hash)
{
	struct sdc_digest digest;

	SHA256_Final(digest.bytes, (void *)hash);
	return digest;
}
