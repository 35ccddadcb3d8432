/* SHA-256 of bytes and files, and digests as text. */
#include "common/digest.h"

#include <string.h>

#include "common/file.h"

struct sdc_digest sdc_sha256_of(const void *bytes, size_t size)
{
	struct sdc_sha256 hash;

	sdc_sha256_start(&hash);
	sdc_sha256_add(&hash, bytes, size);
	return sdc_sha256_end(&hash);
}

int sdc_sha256_add_file(struct sdc_sha256 *hash, int fd, uint64_t offset, uint64_t size)
{
	_Alignas(SDC_BUFFER_ALIGNMENT) unsigned char buffer[32 * KIB];

	for (uint64_t at = 0; at < size; at += sizeof(buffer)) {
		size_t piece = MIN(sizeof(buffer), size - at);
		int error = sdc_os_read_at(fd, buffer, piece, offset + at);

		if (error)
			return error;
		sdc_sha256_add(hash, buffer, piece);
	}
	return 0;
}

bool sdc_digest_equal(const struct sdc_digest *a, const struct sdc_digest *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

struct sdc_hex sdc_hex(const struct sdc_digest *digest)
{
	static const char digits[] = "0123456789abcdef";
	struct sdc_hex hex = { { 0 } };

	for (size_t i = 0; i < sizeof(digest->bytes); i++) {
		hex.text[2 * i] = digits[digest->bytes[i] >> 4];
		hex.text[2 * i + 1] = digits[digest->bytes[i] & 15];
	}
	return hex;
}

/* It does not branch on digit or letter, which is slow on random hashes. */
static int digit_value(char digit)
{
	unsigned code = (unsigned char)digit;
	bool valid = (code - '0' < 10) | ((code | 0x20) - 'a' < 6);

	return valid ? (int)((code & 15) + 9 * (code >> 6)) : -1;
}

bool sdc_digest_parse(const char *text, size_t length, struct sdc_digest *digest)
{
	if (length != 2 * sizeof(digest->bytes))
		return false;
	for (size_t i = 0; i < sizeof(digest->bytes); i++) {
		int high = digit_value(text[2 * i]), low = digit_value(text[2 * i + 1]);

		if (high < 0 || low < 0)
			return false;
		digest->bytes[i] = (unsigned char)(high << 4 | low);
	}
	return true;
}
