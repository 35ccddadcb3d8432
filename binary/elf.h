/*
 * The ELF reader. It reads a file, a member of an archive, or bytes in memory, and checks every
 * offset and size against the input. A file is read piece by piece and never mapped, so a disk
 * error or a file that shrinks gives an error rather than a signal.
 *
 * An ELF file has two views. Sections are what linkers and tools see; segments are what the dynamic
 * loader sees. The two need not agree, and a library works without sections.
 *
 * A function that returns int gives 0; ENOEXEC if the input is not the kind of file asked for;
 * EBADMSG if it is truncated or damaged; or the errno value of a failed read or allocation.
 */
#ifndef SDC_BINARY_ELF_H
#define SDC_BINARY_ELF_H

#include <stdbool.h>
#include <stddef.h>

#include "binary/elf_format.h"

/* Call sdc_elf_close() after any of the open functions, even one that failed. */
struct sdc_elf {
	/* The input is @size bytes: at @memory or, if that is NULL, at offset @base of @fd. */
	const unsigned char *memory;
	int fd;
	uint64_t base, size;

	struct Elf64_Ehdr header;
	int failure; /* the errno value of the first read or allocation that failed */

	struct Elf64_Shdr *sections; /* the first one is a placeholder */
	size_t section_count; /* 0 if the section table is absent or truncated */
	size_t names_index; /* the section that holds the section names */
	void **contents; /* for each section, its bytes once they have been read from @fd */

	struct Elf64_Phdr *segments;
	size_t segment_count;
	struct Elf64_Dyn *dynamic;
	size_t dynamic_count;
};

/* Returns elf->failure. Unless that is 0, whatever seemed absent or damaged may not be. */
int sdc_elf_close(struct sdc_elf *elf);

/* Whether the input has @size bytes at @offset. */
bool sdc_elf_contains(const struct sdc_elf *elf, uint64_t offset, uint64_t size);

int sdc_elf_read(struct sdc_elf *elf, uint64_t offset, void *buffer, size_t size);

/*
 * Headers are converted from any word size and byte order. The contents of sections are not, so
 * check this before reading symbols or relocations from them.
 */
bool sdc_elf_is_64_bit_le(const struct sdc_elf *elf);

/* ---- Sections ---- */

/* Each reads the file header and the section table. Only a bad file header is an error. */
int sdc_elf_open(struct sdc_elf *elf, int fd, uint64_t base, uint64_t size);
int sdc_elf_open_memory(struct sdc_elf *elf, const void *bytes, size_t size);

/* The bytes of section @index, valid until @elf is closed. NULL if they cannot be read. */
const unsigned char *sdc_elf_section_bytes(struct sdc_elf *elf, size_t index);

/* Copies entry @number of the table in section @index. If there is none, it zeroes @entry. */
bool sdc_elf_table_entry(
	struct sdc_elf *elf, size_t index, uint64_t number, void *entry, size_t entry_size);

/* The string at @offset of the string table in section @index; NULL if there is none. */
const char *sdc_elf_string(struct sdc_elf *elf, size_t index, uint64_t offset);

/* NULL if the name is damaged. */
const char *sdc_elf_section_name(struct sdc_elf *elf, size_t index);

/* ---- Segments ---- */

/* Reads the program headers of a 64-bit little-endian library, or also of a program. */
int sdc_elf_open_segments(struct sdc_elf *elf, int fd, uint64_t size, bool allow_program);

/* Fills in elf->dynamic. Gives ENOEXEC if the file is not dynamically linked. */
int sdc_elf_read_dynamic(struct sdc_elf *elf);

/* The value of the last dynamic entry with @tag, which is the one that the loader uses; or 0. */
uint64_t sdc_elf_dynamic_value(const struct sdc_elf *elf, int64_t tag);

/* Converts a virtual address to a file offset. *room is how many bytes its segment has left. */
int sdc_elf_locate(const struct sdc_elf *elf, uint64_t address, uint64_t *offset, uint64_t *room);

int sdc_elf_read_address(struct sdc_elf *elf, uint64_t address, void *buffer, size_t size);

/* ---- Without opening the file ---- */

bool sdc_elf_has_magic(const void *bytes, size_t size);

/*
 * Whether @head, the first bytes of a file padded with zeros to at least 64, shows an ELF file that
 * should be longer than @file_size.
 */
bool sdc_elf_is_truncated(const void *head, uint64_t file_size);

/* Searches a PT_NOTE segment for a note with at least @least bytes. Returns those, or NULL. */
const unsigned char *sdc_find_note(const unsigned char *notes, size_t size, uint64_t alignment,
	const char *owner, uint32_t type, size_t least);

#endif
