/*
 * A 64-bit little-endian ELF file as the dynamic loader sees it: segments and dynamic entries.
 * Functions that return int give 0 or an errno value, as sdc_dynamic_read() does.
 */
#ifndef SDC_BINARY_ELF_H
#define SDC_BINARY_ELF_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Set the first three fields and zero the rest. Free it in every case. */
struct sdc_image {
	int fd;
	uint64_t size;
	bool programs; /* whether a program is accepted as well as a library */

	unsigned machine;
	Elf64_Phdr *segments;
	size_t segment_count;
	Elf64_Dyn *entries;
	size_t entry_count;
};

/* In this order. */
int sdc_image_read_segments(struct sdc_image *image);
int sdc_image_read_entries(struct sdc_image *image);

/* Whether the file has @size bytes at @offset. */
bool sdc_image_has(const struct sdc_image *image, uint64_t offset, uint64_t size);

/* Where the loader's @address is in the file, and how many of the segment's bytes follow it. */
int sdc_image_locate(
	const struct sdc_image *image, uint64_t address, uint64_t *offset, uint64_t *room);

/* Reads what the loader would have at @address. */
int sdc_image_read(const struct sdc_image *image, uint64_t address, void *buffer, size_t size);

/* The value of the last entry with @tag, which is the one that the loader keeps; or 0. */
uint64_t sdc_image_value(const struct sdc_image *image, Elf64_Sxword tag);

void sdc_image_free(struct sdc_image *image);

/* In a PT_NOTE segment's bytes, the contents of a note that has at least @least bytes; or NULL. */
const unsigned char *sdc_find_note(const unsigned char *notes, size_t size, uint64_t alignment,
	const char *owner, uint32_t type, size_t least);

#endif
