/*
 * The compression profile deflate-1. Its output must never change, or old releases could not be
 * reproduced. An improvement needs a new profile name.
 */
#ifndef SDC_RELEASE_ZIP_DEFLATE_H
#define SDC_RELEASE_ZIP_DEFLATE_H

#include <stdbool.h>

#include "common/report.h"

/* A member is split into blocks of this size, which are compressed independently. */
#define SDC_DEFLATE_BLOCK MIB

/* The size of the output buffer for sdc_deflate_block(). */
#define SDC_DEFLATE_BUFFER_SIZE (SDC_DEFLATE_BLOCK + SDC_DEFLATE_BLOCK / 4)

/* The largest compressed size of a member of @size bytes. */
uint64_t sdc_deflate_bound(uint64_t size);

/* The state of a compressor. Only one thread may use it at a time. */
struct sdc_deflater;

/* Returns NULL if memory runs out. */
struct sdc_deflater *sdc_deflater_new(void);
void sdc_deflater_free(struct sdc_deflater *deflater);

/* Compresses one block and returns the length. A member's @last block ends the stream. */
size_t sdc_deflate_block(struct sdc_deflater *deflater, const unsigned char *block, size_t size,
	bool last, unsigned char *out);

/* Compresses a fixed sample, and fails if this machine's zlib gives different bytes. */
enum sidecar_status sdc_deflate_self_check(struct sdc_report *report);

#endif
