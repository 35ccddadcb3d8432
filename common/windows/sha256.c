/* SHA-256 from BCrypt. */
#include <stdatomic.h>

#include "common/digest.h"
#include "os/windows/system.h"

#include <bcrypt.h>

#define LARGEST_PIECE ((size_t)1 << 30)

/* BCrypt keeps its state in @object, and so allocates nothing. */
struct state {
	BCRYPT_HASH_HANDLE handle; /* NULL after a failure */
	UCHAR object[sizeof(struct sdc_sha256) - sizeof(BCRYPT_HASH_HANDLE)];
};

static BOOL CALLBACK open_algorithm(INIT_ONCE *once, void *algorithm, void **unused)
{
	(void)once, (void)unused;
	return BCRYPT_SUCCESS(
		BCryptOpenAlgorithmProvider(algorithm, BCRYPT_SHA256_ALGORITHM, NULL, 0));
}

void sdc_sha256_start(struct sdc_sha256 *hash)
{
	static INIT_ONCE once = INIT_ONCE_STATIC_INIT;
	static BCRYPT_ALG_HANDLE algorithm;
	struct state *state = (void *)hash;

	/* If a later Windows needs more room, it has to find its own. */
	if (!InitOnceExecuteOnce(&once, open_algorithm, &algorithm, NULL) ||
		!(BCRYPT_SUCCESS(BCryptCreateHash(algorithm, &state->handle, state->object,
			  sizeof(state->object), NULL, 0, 0)) ||
			BCRYPT_SUCCESS(
				BCryptCreateHash(algorithm, &state->handle, NULL, 0, NULL, 0, 0))))
		state->handle = NULL;
}

static void destroy(struct state *state)
{
	if (state->handle)
		BCryptDestroyHash(state->handle);
	state->handle = NULL;
}

void sdc_sha256_add(struct sdc_sha256 *hash, const void *bytes, size_t size)
{
	struct state *state = (void *)hash;

	for (size_t at = 0; state->handle && at < size; at += LARGEST_PIECE) {
		if (!BCRYPT_SUCCESS(BCryptHashData(state->handle, (UCHAR *)bytes + at,
			    (ULONG)min(size - at, LARGEST_PIECE), 0)))
			destroy(state);
	}
}

/* After a failure, the result must match no pin, and no other failure's result. */
static struct sdc_digest unmatched_digest(void)
{
	static atomic_uint_fast64_t failures;
	const uint64_t parts[] = { UINT64_MAX, ++failures, GetCurrentProcessId(),
		(uint64_t)sdc_os_now_us() };
	struct sdc_digest digest;

	memcpy(digest.bytes, parts, sizeof(digest.bytes));
	return digest;
}

struct sdc_digest sdc_sha256_end(struct sdc_sha256 *hash)
{
	struct state *state = (void *)hash;
	struct sdc_digest digest;

	if (!state->handle ||
		!BCRYPT_SUCCESS(
			BCryptFinishHash(state->handle, digest.bytes, sizeof(digest.bytes), 0)))
		digest = unmatched_digest();
	destroy(state);
	return digest;
}
