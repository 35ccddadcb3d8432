/*
 * The reader of PE files: Windows programs and DLLs. Like the ELF reader, it reads a file piece by
 * piece and checks every offset and size. What it allocates is bounded by the file's size.
 *
 * An address is relative to the start of the loaded image (an RVA). pe_symbols.h reads imports and
 * exports, and pe_resources.h the manifest and the version.
 *
 * A function that returns int gives 0; ENOEXEC if the file is not a PE file; EBADMSG if it is
 * truncated or damaged; or the errno value of a failed read or allocation.
 */
#ifndef SDC_BINARY_PE_H
#define SDC_BINARY_PE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SDC_PE_MACHINE_X86 0x014c
#define SDC_PE_MACHINE_X86_64 0x8664
#define SDC_PE_MACHINE_ARM64 0xaa64

enum sdc_pe_table {
	SDC_PE_EXPORTS = 0,
	SDC_PE_IMPORTS = 1,
	SDC_PE_RESOURCES = 2,
	SDC_PE_SIGNATURE = 4, /* its @address is an offset in the file */
	SDC_PE_DEBUG = 6,
	SDC_PE_DELAY_IMPORTS = 13,
	SDC_PE_TABLE_COUNT = 16,
};

/* Where one of those tables is. Its address is 0 if the file has none. */
struct sdc_pe_directory {
	uint32_t address, size;
};

struct sdc_pe_section {
	char name[9];
	uint32_t address, size; /* in memory */
	uint32_t offset, stored; /* in the file, without padding; the rest of @size is zeros */
	bool executable;
	bool discardable; /* not needed once loaded, as debug information is */
};

/* Call sdc_pe_close() after sdc_pe_open(), even if that failed. */
struct sdc_pe {
	int fd;
	uint64_t size;
	int failure; /* the errno value of the first read or allocation that failed */

	unsigned machine; /* SDC_PE_MACHINE_* */
	bool is_dll, is_64_bit;
	unsigned linker_major, linker_minor; /* 14 and 38 for Visual Studio 2022 17.8 */
	uint64_t image_base;
	uint32_t timestamp, headers_size;
	uint64_t timestamp_offset, checksum_offset, directories_offset; /* in the file */
	struct sdc_pe_directory directories[SDC_PE_TABLE_COUNT];

	struct sdc_pe_section *sections; /* by address; each lies within the file */
	size_t section_count;

	struct sdc_pe_cache *cache;
};

/* Reads the headers and the section table. It never closes @fd or moves its position. */
int sdc_pe_open(struct sdc_pe *pe, int fd, uint64_t size);

/* Returns pe->failure. */
int sdc_pe_close(struct sdc_pe *pe);

/* The first section called @name, or NULL. */
const struct sdc_pe_section *sdc_pe_section(const struct sdc_pe *pe, const char *name);

/* Reads what the loader would map at @address. It must lie within one section, or the headers. */
int sdc_pe_read(struct sdc_pe *pe, uint64_t address, void *buffer, size_t size);

/* Reads a little-endian number of up to 8 bytes. On failure it is 0. */
int sdc_pe_read_number(struct sdc_pe *pe, uint64_t address, size_t width, uint64_t *number);

/* Copies the string at @address. The caller frees it. On failure it is NULL. */
int sdc_pe_read_string(struct sdc_pe *pe, uint64_t address, char **string);

/* Whether the file has an Authenticode signature. The signature is not checked. */
bool sdc_pe_is_signed(const struct sdc_pe *pe);

/* The first 8 bytes of the ID that links the file to its debug information, or 0. */
int sdc_pe_build_id(struct sdc_pe *pe, uint64_t *id);

/* Whether a file starts as a PE file does. A text file may do so too. */
bool sdc_pe_has_magic(const void *bytes, size_t size);

#endif
