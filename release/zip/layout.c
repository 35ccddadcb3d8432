/* Encodes the headers and the end records of a zip. */
#include "release/zip/layout.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "release/zip/deflate.h"

/* In a 16-bit or 32-bit field, these mean that the real value is in a Zip64 record. */
#define ZIP64_MARK_16 0xffffU
#define ZIP64_MARK_32 0xffffffffU

#define VERSION_STORED 10
#define VERSION_DEFLATE 20
#define VERSION_ZIP64 45
#define MADE_BY (3 << 8 | VERSION_ZIP64) /* Unix, so that readers apply the mode */
#define FLAG_UTF8 0x800
#define METHOD_DEFLATE 8
#define FIRST_DATE (1 << 5 | 1) /* 1980-01-01 */
#define REGULAR_FILE 0100000U
#define EXTRA_ZIP64 1

#define LOCAL_CRC_AT 14
#define LOCAL_PACKED_AT 18
#define LOCAL_NAME_AT 30
#define EXTRA_PACKED_AT 12

struct sdc_zip_member *sdc_zip_members(const struct sdc_registry *registry)
{
	struct sdc_zip_member *members = calloc(registry->file_count, sizeof(*members));

	for (size_t i = 0; members && i < registry->file_count; i++) {
		members[i].file = &registry->files[i];
		members[i].deflated =
			registry->profile != SDC_PROFILE_STORE && registry->files[i].size > 0;
	}
	return members;
}

/* Space for the header is reserved before the data is compressed, so assume the worst case. */
static bool has_zip64_sizes(const struct sdc_zip_member *member)
{
	uint64_t size = member->file->size;

	return (member->deflated ? sdc_deflate_bound(size) : size) >= ZIP64_MARK_32;
}

/* The fields that both headers share, from "version needed" to the name's length. */
static unsigned char *put_shared(const struct sdc_zip_member *member, unsigned char *at)
{
	bool zip64_sizes = has_zip64_sizes(member);
	unsigned version = member->deflated ? VERSION_DEFLATE : VERSION_STORED;

	at = sdc_put_le(
		at, 2, zip64_sizes || member->offset >= ZIP64_MARK_32 ? VERSION_ZIP64 : version);
	at = sdc_put_le(at, 2, sdc_is_ascii(member->file->name) ? 0 : FLAG_UTF8);
	at = sdc_put_le(at, 2, member->deflated ? METHOD_DEFLATE : 0);
	at = sdc_put_le(at, 2, 0); /* 00:00 */
	at = sdc_put_le(at, 2, FIRST_DATE);
	at = sdc_put_le(at, 4, member->crc);
	at = sdc_put_le(at, 4, zip64_sizes ? ZIP64_MARK_32 : member->packed);
	at = sdc_put_le(at, 4, zip64_sizes ? ZIP64_MARK_32 : member->file->size);
	return sdc_put_le(at, 2, strlen(member->file->name));
}

static size_t extra_length(const struct sdc_zip_member *member, bool with_offset)
{
	size_t values = (has_zip64_sizes(member) ? 16U : 0U) + (with_offset ? 8U : 0U);

	return values ? 4 + values : 0;
}

static unsigned char *put_name_and_extra(
	const struct sdc_zip_member *member, bool with_offset, unsigned char *at)
{
	size_t extra = extra_length(member, with_offset);

	at = mempcpy(at, member->file->name, strlen(member->file->name));
	if (extra == 0)
		return at;
	at = sdc_put_le(at, 2, EXTRA_ZIP64);
	at = sdc_put_le(at, 2, extra - 4);
	if (has_zip64_sizes(member)) {
		at = sdc_put_le(at, 8, member->file->size);
		at = sdc_put_le(at, 8, member->packed);
	}
	return with_offset ? sdc_put_le(at, 8, member->offset) : at;
}

size_t sdc_zip_local_header(const struct sdc_zip_member *member, unsigned char *out)
{
	unsigned char *at = sdc_put_le(out, 4, 0x04034b50);

	at = put_shared(member, at);
	at = sdc_put_le(at, 2, extra_length(member, false));
	return (size_t)(put_name_and_extra(member, false, at) - out);
}

void sdc_zip_read_local_header(struct sdc_zip_member *member, const unsigned char *header)
{
	const unsigned char *extra = header + LOCAL_NAME_AT + strlen(member->file->name);

	member->crc = (uint32_t)sdc_get_le(header + LOCAL_CRC_AT, 4);
	member->packed = has_zip64_sizes(member) ? sdc_get_le(extra + EXTRA_PACKED_AT, 8)
						 : sdc_get_le(header + LOCAL_PACKED_AT, 4);
}

size_t sdc_zip_central_header(const struct sdc_zip_member *member, unsigned char *out)
{
	bool zip64_offset = member->offset >= ZIP64_MARK_32;
	unsigned char *at = sdc_put_le(out, 4, 0x02014b50);

	at = sdc_put_le(at, 2, MADE_BY);
	at = put_shared(member, at);
	at = sdc_put_le(at, 2, extra_length(member, zip64_offset));
	at = sdc_put_le(at, 6, 0); /* no comment, disk 0, binary */
	at = sdc_put_le(at, 4, (uint64_t)(REGULAR_FILE | member->file->mode) << 16);
	at = sdc_put_le(at, 4, MIN(member->offset, ZIP64_MARK_32));
	return (size_t)(put_name_and_extra(member, zip64_offset, at) - out);
}

size_t sdc_zip_end(uint64_t members, uint64_t offset, uint64_t size, unsigned char *out)
{
	unsigned char *at = out;

	if (members >= ZIP64_MARK_16 || offset >= ZIP64_MARK_32 || size >= ZIP64_MARK_32) {
		at = sdc_put_le(at, 4, 0x06064b50);
		at = sdc_put_le(at, 8, 44); /* the length of the rest of this record */
		at = sdc_put_le(at, 2, MADE_BY);
		at = sdc_put_le(at, 2, VERSION_ZIP64);
		at = sdc_put_le(at, 8, 0); /* disks */
		at = sdc_put_le(at, 8, members);
		at = sdc_put_le(at, 8, members);
		at = sdc_put_le(at, 8, size);
		at = sdc_put_le(at, 8, offset);

		at = sdc_put_le(at, 4, 0x07064b50); /* the locator of that record */
		at = sdc_put_le(at, 4, 0);
		at = sdc_put_le(at, 8, offset + size);
		at = sdc_put_le(at, 4, 1);
	}
	at = sdc_put_le(at, 4, 0x06054b50);
	at = sdc_put_le(at, 4, 0); /* disks */
	at = sdc_put_le(at, 2, MIN(members, ZIP64_MARK_16));
	at = sdc_put_le(at, 2, MIN(members, ZIP64_MARK_16));
	at = sdc_put_le(at, 4, MIN(size, ZIP64_MARK_32));
	at = sdc_put_le(at, 4, MIN(offset, ZIP64_MARK_32));
	at = sdc_put_le(at, 2, 0); /* no comment */
	return (size_t)(at - out);
}
