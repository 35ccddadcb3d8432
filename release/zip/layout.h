/*
 * The bytes of the zip container, as PKWARE's APPNOTE lays them out. `pack` writes them, and
 * `verify --release` requires the very same. Any change here is a new format.
 */
#ifndef SDC_RELEASE_ZIP_LAYOUT_H
#define SDC_RELEASE_ZIP_LAYOUT_H

#include "registry/registry.h"

/* Room for any one of the records below. */
#define SDC_ZIP_RECORD_ROOM 384

struct sdc_zip_member {
	const struct sdc_file *file;
	bool deflated;
	uint64_t offset; /* of its local header */
	uint64_t packed; /* the size of its data in the archive */
	uint32_t crc;
};

/* A member for each of the registry's files, for the caller to free; NULL without memory. */
struct sdc_zip_member *sdc_zip_members(const struct sdc_registry *registry);

/* Each of these returns its length. A local header's depends on neither @packed nor @crc. */
size_t sdc_zip_local_header(const struct sdc_zip_member *member, unsigned char *out);
size_t sdc_zip_central_header(const struct sdc_zip_member *member, unsigned char *out);
size_t sdc_zip_end(uint64_t members, uint64_t offset, uint64_t size, unsigned char *out);

/* Takes @packed and @crc from where the member's local header has them. */
void sdc_zip_adopt_header(struct sdc_zip_member *member, const unsigned char *header);

#endif
