#include "binary/elf.h"

#include <stdlib.h>
#include <string.h>

#include "common/util.h"

#define MAX_DYNAMIC_ENTRIES 65536

#define HEADER_SIZE_32 52
#define SECTION_HEADER_SIZE_32 40

bool sdc_elf_contains(const struct sdc_elf *elf, uint64_t offset, uint64_t size)
{
	return offset <= elf->size && size <= elf->size - offset;
}

static int record_failure(struct sdc_elf *elf, int error)
{
	if (!elf->failure)
		elf->failure = error;
	return error;
}

int sdc_elf_read(struct sdc_elf *elf, uint64_t offset, void *buffer, size_t size)
{
	if (!sdc_elf_contains(elf, offset, size))
		return EBADMSG;
	if (!elf->memory)
		return record_failure(
			elf, sdc_os_read_at(elf->fd, buffer, size, elf->base + offset));
	memcpy(buffer, elf->memory + offset, size);
	return 0;
}

/* Reads into new memory. Returns NULL on any error. */
static void *read_copy(struct sdc_elf *elf, uint64_t offset, uint64_t size)
{
	void *copy;

	if (!sdc_elf_contains(elf, offset, size))
		return NULL;
	copy = malloc(MAX(size, 1));
	if (copy && sdc_elf_read(elf, offset, copy, size) == 0)
		return copy;
	record_failure(elf, ENOMEM); /* unless the read has recorded its own */
	free(copy);
	return NULL;
}

static bool is_64_bit(const struct sdc_elf *elf)
{
	return elf->header.e_ident[EI_CLASS] == ELFCLASS64;
}

bool sdc_elf_is_64_bit_le(const struct sdc_elf *elf)
{
	return is_64_bit(elf) && elf->header.e_ident[EI_DATA] == ELFDATA2LSB;
}

/*
 * Converts a header in any word size and byte order to its 64-bit little-endian struct. @fields has
 * one character for each field: its size in bytes, or 'w' for the file's word size.
 */
static void convert(
	const struct sdc_elf *elf, const unsigned char *in, const char *fields, void *out)
{
	const bool big_endian = elf->header.e_ident[EI_DATA] == ELFDATA2MSB;

	for (; *fields; fields++) {
		size_t out_size = *fields == 'w' ? 8 : (size_t)(*fields - '0');
		size_t in_size = *fields == 'w' && !is_64_bit(elf) ? 4 : out_size;
		uint64_t value = 0;

		for (size_t i = 0; i < in_size; i++)
			value = value << 8 | in[big_endian ? i : in_size - 1 - i];
		in += in_size;
		out = sdc_put_le(out, out_size, value);
	}
}

/* With EBADMSG, elf->header still holds as much as the input has. */
static int read_header(struct sdc_elf *elf)
{
	unsigned char raw[sizeof(elf->header)] = { 0 };
	const size_t ident_size = sizeof(elf->header.e_ident);
	int error = sdc_elf_read(elf, 0, raw, MIN(sizeof(raw), elf->size));

	if (error)
		return error;
	if (!sdc_elf_has_magic(raw, sizeof(raw)) ||
		(raw[EI_CLASS] != ELFCLASS32 && raw[EI_CLASS] != ELFCLASS64) ||
		(raw[EI_DATA] != ELFDATA2LSB && raw[EI_DATA] != ELFDATA2MSB))
		return ENOEXEC;
	memcpy(elf->header.e_ident, raw, ident_size);
	convert(elf, raw + ident_size, "224www4222222", (unsigned char *)&elf->header + ident_size);
	if (elf->size < (is_64_bit(elf) ? sizeof(raw) : HEADER_SIZE_32))
		return EBADMSG;
	return raw[EI_VERSION] == EV_CURRENT ? 0 : EBADMSG;
}

/* Reads the first @count section headers into new memory. NULL if they cannot be read. */
static struct Elf64_Shdr *read_section_headers(struct sdc_elf *elf, uint64_t count)
{
	const size_t size = is_64_bit(elf) ? sizeof(struct Elf64_Shdr) : SECTION_HEADER_SIZE_32;
	struct Elf64_Shdr *headers;
	unsigned char *raw;

	if (elf->header.e_shoff == 0 || count == 0 || count > elf->size / size)
		return NULL;
	raw = read_copy(elf, elf->header.e_shoff, count * size);
	if (!raw || sdc_elf_is_64_bit_le(elf))
		return (void *)raw;
	headers = calloc(count, sizeof(*headers));
	if (!headers)
		record_failure(elf, ENOMEM);
	for (size_t i = 0; headers && i < count; i++)
		convert(elf, raw + i * size, "44wwww44ww", &headers[i]);
	free(raw);
	return headers;
}

static int open_sections(struct sdc_elf *elf)
{
	int error = read_header(elf);
	uint64_t count = elf->header.e_shnum;

	if (error)
		return error;
	/* A count or index too large for the file header is kept in the first section header. */
	if (count == 0) {
		struct Elf64_Shdr *first = read_section_headers(elf, 1);

		count = first ? first->sh_size : 0;
		free(first);
	}
	elf->sections = read_section_headers(elf, count);
	if (!elf->sections || count == 0)
		return elf->failure;
	elf->contents = calloc(count, sizeof(*elf->contents));
	if (!elf->contents)
		return record_failure(elf, ENOMEM);
	elf->section_count = count;
	elf->names_index = elf->header.e_shstrndx == SHN_XINDEX ? elf->sections[0].sh_link
								: elf->header.e_shstrndx;
	return 0;
}

int sdc_elf_open(struct sdc_elf *elf, int fd, uint64_t base, uint64_t size)
{
	*elf = (struct sdc_elf){ .fd = fd, .base = base, .size = size };
	return open_sections(elf);
}

int sdc_elf_open_memory(struct sdc_elf *elf, const void *bytes, size_t size)
{
	*elf = (struct sdc_elf){ .memory = bytes, .fd = -1, .size = size };
	return open_sections(elf);
}

const unsigned char *sdc_elf_section_bytes(struct sdc_elf *elf, size_t index)
{
	const struct Elf64_Shdr *section =
		index < elf->section_count ? &elf->sections[index] : NULL;

	if (!section || section->sh_type == SHT_NOBITS ||
		!sdc_elf_contains(elf, section->sh_offset, section->sh_size))
		return NULL;
	if (elf->memory)
		return elf->memory + section->sh_offset;
	if (!elf->contents[index])
		elf->contents[index] = read_copy(elf, section->sh_offset, section->sh_size);
	return elf->contents[index];
}

bool sdc_elf_table_entry(
	struct sdc_elf *elf, size_t index, uint64_t number, void *entry, size_t entry_size)
{
	const unsigned char *table = sdc_elf_section_bytes(elf, index);
	bool found = table && number < elf->sections[index].sh_size / entry_size;

	if (found)
		memcpy(entry, table + number * entry_size, entry_size);
	else
		memset(entry, 0, entry_size);
	return found;
}

const char *sdc_elf_string(struct sdc_elf *elf, size_t index, uint64_t offset)
{
	const char *table;
	uint64_t size;

	if (index >= elf->section_count || elf->sections[index].sh_type != SHT_STRTAB)
		return NULL;
	table = (const char *)sdc_elf_section_bytes(elf, index);
	size = elf->sections[index].sh_size;
	if (!table || offset >= size)
		return NULL;
	return !table[size - 1] || memchr(table + offset, '\0', size - offset) ? table + offset
									       : NULL;
}

const char *sdc_elf_section_name(struct sdc_elf *elf, size_t index)
{
	if (index >= elf->section_count)
		return NULL;
	return sdc_elf_string(elf, elf->names_index, elf->sections[index].sh_name);
}

int sdc_elf_open_segments(struct sdc_elf *elf, int fd, uint64_t size, bool allow_program)
{
	const struct Elf64_Ehdr *header = &elf->header;

	*elf = (struct sdc_elf){ .fd = fd, .size = size };
	/* The checks below decide whether a bad header is a damaged library or no library. */
	read_header(elf);
	if (elf->failure)
		return elf->failure;
	if (!sdc_elf_is_64_bit_le(elf) ||
		(header->e_type != ET_DYN && !(allow_program && header->e_type == ET_EXEC)))
		return ENOEXEC;
	/* GPU code, such as AMD's code objects, has the type of a library but is only data. */
	if (header->e_machine == EM_CUDA || header->e_machine == EM_AMDGPU)
		return ENOEXEC;
	if (header->e_phnum == 0 || header->e_phentsize != sizeof(*elf->segments))
		return EBADMSG;
	elf->segments = read_copy(elf, header->e_phoff, header->e_phnum * sizeof(*elf->segments));
	if (!elf->segments)
		return elf->failure ? elf->failure : EBADMSG;
	elf->segment_count = header->e_phnum;
	return 0;
}

int sdc_elf_locate(const struct sdc_elf *elf, uint64_t address, uint64_t *offset, uint64_t *room)
{
	/* Backwards, since a later segment is mapped over an earlier one. */
	for (size_t i = elf->segment_count; i-- > 0;) {
		const struct Elf64_Phdr *segment = &elf->segments[i];
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz) {
			*offset = segment->p_offset + into;
			*room = segment->p_filesz - into;
			return 0;
		}
	}
	return EBADMSG;
}

int sdc_elf_read_dynamic(struct sdc_elf *elf)
{
	const struct Elf64_Phdr *table = NULL;
	uint64_t offset, room;
	size_t count;
	int error;

	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct Elf64_Phdr *segment = &elf->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_filesz > 0 &&
			!sdc_elf_contains(elf, segment->p_offset, segment->p_filesz))
			return EBADMSG;
		if (segment->p_type == PT_DYNAMIC)
			table = segment;
	}
	/* A separate debug file keeps the program header but not the table itself. */
	if (!table || table->p_filesz == 0)
		return ENOEXEC;
	error = sdc_elf_locate(elf, table->p_vaddr, &offset, &room);
	if (error)
		return error;
	count = MIN(MIN(room, table->p_filesz) / sizeof(struct Elf64_Dyn), MAX_DYNAMIC_ENTRIES);
	elf->dynamic = calloc(count + 1, sizeof(struct Elf64_Dyn));
	if (!elf->dynamic)
		return record_failure(elf, ENOMEM);
	error = sdc_elf_read(elf, offset, elf->dynamic, count * sizeof(struct Elf64_Dyn));
	while (elf->dynamic[elf->dynamic_count].d_tag != DT_NULL)
		elf->dynamic_count++;
	return error ? error : elf->dynamic_count < count ? 0 : EBADMSG;
}

uint64_t sdc_elf_dynamic_value(const struct sdc_elf *elf, int64_t tag)
{
	for (size_t i = elf->dynamic_count; i-- > 0;) {
		if (elf->dynamic[i].d_tag == tag)
			return elf->dynamic[i].d_val;
	}
	return 0;
}

int sdc_elf_read_address(struct sdc_elf *elf, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset, room;
	int error = sdc_elf_locate(elf, address, &offset, &room);

	if (error || size > room)
		return EBADMSG;
	return sdc_elf_read(elf, offset, buffer, size);
}

bool sdc_elf_has_magic(const void *bytes, size_t size)
{
	return size >= SELFMAG && memcmp(bytes, ELFMAG, SELFMAG) == 0;
}

/* Linkers put the section table last, so truncation always removes part of it. */
bool sdc_elf_is_truncated(const void *head, uint64_t file_size)
{
	struct Elf64_Ehdr header;
	uint64_t table_end;

	memcpy(&header, head, sizeof(header));
	table_end = MIN(header.e_shoff, file_size) + header.e_shnum * sizeof(struct Elf64_Shdr);
	return sdc_elf_has_magic(head, sizeof(header)) &&
		(file_size < sizeof(header) ||
			(header.e_ident[EI_CLASS] == ELFCLASS64 && table_end > file_size));
}

const unsigned char *sdc_find_note(const unsigned char *notes, size_t size, uint64_t alignment,
	const char *owner, uint32_t type, size_t least)
{
	const size_t step = alignment == 8 ? 8 : 4;

	for (size_t at = 0; at + sizeof(struct Elf64_Nhdr) <= size;) {
		const unsigned char *name = notes + at + sizeof(struct Elf64_Nhdr);
		struct Elf64_Nhdr note;

		memcpy(&note, notes + at, sizeof(note));
		at = DIV_ROUND_UP(at + sizeof(note) + note.n_namesz, step) * step;
		if (note.n_type == type && note.n_namesz == strlen(owner) + 1 &&
			note.n_descsz >= least && at + least <= size &&
			memcmp(name, owner, note.n_namesz) == 0)
			return notes + at;
		at = DIV_ROUND_UP(at + note.n_descsz, step) * step;
	}
	return NULL;
}

int sdc_elf_close(struct sdc_elf *elf)
{
	for (size_t i = 0; i < elf->section_count; i++)
		free(elf->contents[i]);
	free(elf->contents);
	free(elf->sections);
	free(elf->dynamic);
	free(elf->segments);
	return elf->failure;
}
