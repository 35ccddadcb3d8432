/*
 * The records of our zips, as PKWARE's APPNOTE defines them. `pack` writes them, and `verify
 * --release` requires exactly the same bytes. Any change here is a new format.
 */
#ifndef SDC_RELEASE_ZIP_LAYOUT_H
#define SDC_RELEASE_ZIP_LAYOUT_H

#include "registry/registry.h"

/* The size of a buffer that can hold any one of the records below. */
#define SDC_ZIP_RECORD_MAX 384

struct sdc_zip_member {
	const struct sdc_file *file;
	bool deflated;
	uint64_t offset; /* of its local header */
	uint64_t packed; /* its compressed size */
	uint32_t crc;
};

/* Returns one member for each of the registry's files, for the caller to free; or NULL. */
struct sdc_zip_member *sdc_zip_members(const struct sdc_registry *registry);

/*
 * Each writes a record to @out and returns its length. A local header's length does not depend on
 * @packed or @crc.
 */
size_t sdc_zip_local_header(const struct sdc_zip_member *member, unsigned char *out);
size_t sdc_zip_central_header(const struct sdc_zip_member *member, unsigned char *out);
size_t sdc_zip_end(uint64_t members, uint64_t offset, uint64_t size, unsigned char *out);

/* Sets @packed and @crc from the member's local @header. */
void sdc_zip_read_local_header(struct sdc_zip_member *member, const unsigned char *header);

#endif
