/*
 * Signing pads a file to a multiple of 8 bytes, appends the signature, notes its place in the
 * header, and rewrites the checksum there. Before that, the checksum was either 0 or right.
 */
#include "binary/pe_changes.h"

#include "binary/pe.h"
#include "common/util.h"
#include "os/os.h"

#define CHECKSUM_SIZE 4
#define DIRECTORY_SIZE 8
#define SIGNATURE_ALIGNMENT 8

/* Puts the @width bytes of @value at @offset in the file, as far as @chunk holds that place. */
static void patch(unsigned char *chunk, uint64_t start, size_t size, uint64_t offset, size_t width,
	uint64_t value)
{
	for (size_t i = 0; i < width; i++) {
		if (offset + i - start < size)
			chunk[offset + i - start] = (unsigned char)(value >> 8 * i);
	}
}

/*
 * Whether the file is the old one once it is unsigned and has *checksum. That then becomes the
 * PE checksum of those bytes: their 16-bit words added with carry, plus their number.
 */
static bool matches_unsigned(const struct sdc_pe *pe, const struct sdc_digest *sha256,
	uint64_t old_size, uint64_t *checksum)
{
	const uint64_t directory =
		pe->directories_offset + SDC_PE_SIGNATURE * (uint64_t)DIRECTORY_SIZE;
	unsigned char chunk[4 * KIB];
	struct sdc_sha256 hash;
	struct sdc_digest found;
	uint64_t sum = 0;

	sdc_sha256_start(&hash);
	for (uint64_t at = 0; at < old_size; at += sizeof(chunk)) {
		const size_t size = MIN(sizeof(chunk), old_size - at);

		if (sdc_os_read_at(pe->fd, chunk, size, at) != 0)
			break;
		patch(chunk, at, size, pe->checksum_offset, CHECKSUM_SIZE, *checksum);
		patch(chunk, at, size, directory, DIRECTORY_SIZE, 0);
		sdc_sha256_add(&hash, chunk, size);
		for (size_t i = 0; i < size; i++)
			sum += (uint64_t)chunk[i] << 8 * (i % 2);
	}
	while (sum >> 16)
		sum = (sum & 0xffff) + (sum >> 16);
	*checksum = sum + old_size;
	found = sdc_sha256_end(&hash);
	return sdc_digest_equal(&found, sha256);
}

struct sdc_pe_changes sdc_pe_find_changes(
	int fd, uint64_t size, const struct sdc_digest *sha256, uint64_t old_size)
{
	struct sdc_pe pe;
	const int error = sdc_pe_open(&pe, fd, size);
	const bool appended = !error && sdc_pe_is_signed(&pe) &&
		pe.directories[SDC_PE_SIGNATURE].address - old_size < SIGNATURE_ALIGNMENT;
	struct sdc_pe_changes changes = { .truncated = error == EBADMSG };
	uint64_t checksum = 0;

	if (!error)
		(void)sdc_pe_build_id(&pe, &changes.build_id);
	for (int attempt = 0; appended && !changes.signed_later && attempt < 2; attempt++)
		changes.signed_later = matches_unsigned(&pe, sha256, old_size, &checksum);
	sdc_pe_close(&pe);
	return changes;
}
