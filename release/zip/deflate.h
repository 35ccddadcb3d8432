/* The compression profile deflate-1. Its bytes never change: anything better gets a new name. */
#ifndef SDC_RELEASE_ZIP_DEFLATE_H
#define SDC_RELEASE_ZIP_DEFLATE_H

#include <stdbool.h>

#include "common/report.h"

/* A member is cut into blocks of this size, which are packed apart and joined. */
#define SDC_BLOCK MIB

/* The room that sdc_deflate_block() needs for its output. */
#define SDC_BLOCK_ROOM (SDC_BLOCK + SDC_BLOCK / 4)

/* The most that a member of @size bytes can pack to. */
uint64_t sdc_deflate_bound(uint64_t size);

/* For one thread at a time. */
struct sdc_deflater;

/* NULL without memory. */
struct sdc_deflater *sdc_deflater_new(void);
void sdc_deflater_free(struct sdc_deflater *deflater);

/* Packs one block and returns the length. The @last block of a member ends the stream. */
size_t sdc_deflate_block(struct sdc_deflater *deflater, const unsigned char *block, size_t size,
	bool last, unsigned char *out);

/* Packs a fixed sample, and refuses a zlib that does not give the profile's bytes. */
enum sidecar_status sdc_deflate_self_check(struct sdc_report *report);

#endif
