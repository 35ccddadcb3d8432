/* Reads an ELF file's program headers. Every offset comes from the file and is checked against it.
 */
#include "binary/elf.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define MAX_ENTRIES 65536

bool sdc_image_has(const struct sdc_image *image, uint64_t offset, uint64_t size)
{
	return offset <= image->size && size <= image->size - offset;
}

int sdc_image_read_segments(struct sdc_image *image)
{
	Elf64_Ehdr header = { 0 };
	int error = sdc_os_read_at(image->fd, &header, MIN(sizeof(header), image->size), 0);
	size_t size = header.e_phnum * sizeof(Elf64_Phdr);

	if (error)
		return error;
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
		header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
		(header.e_type != ET_DYN && !(image->programs && header.e_type == ET_EXEC)))
		return ENOEXEC;
	/* Device code, such as AMD's code objects, is data that only looks like a library. */
	if (header.e_machine == EM_CUDA || header.e_machine == EM_AMDGPU)
		return ENOEXEC;
	if (size == 0 || header.e_phentsize != sizeof(Elf64_Phdr) ||
		!sdc_image_has(image, header.e_phoff, size))
		return EBADMSG;
	image->machine = header.e_machine;
	image->segments = malloc(size);
	if (!image->segments)
		return ENOMEM;
	image->segment_count = header.e_phnum;
	return sdc_os_read_at(image->fd, image->segments, size, header.e_phoff);
}

int sdc_image_locate(
	const struct sdc_image *image, uint64_t address, uint64_t *offset, uint64_t *room)
{
	/* Backwards, since a later segment is mapped over an earlier one. */
	for (size_t i = image->segment_count; i-- > 0;) {
		const Elf64_Phdr *segment = &image->segments[i];
		uint64_t into = address - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && into < segment->p_filesz) {
			*offset = segment->p_offset + into;
			*room = segment->p_filesz - into;
			return 0;
		}
	}
	return EBADMSG;
}

int sdc_image_read_entries(struct sdc_image *image)
{
	const Elf64_Phdr *table = NULL;
	uint64_t offset, room;
	size_t count;
	int error;

	for (size_t i = 0; i < image->segment_count; i++) {
		const Elf64_Phdr *segment = &image->segments[i];

		if (segment->p_type == PT_LOAD && segment->p_filesz > 0 &&
			!sdc_image_has(image, segment->p_offset, segment->p_filesz))
			return EBADMSG;
		if (segment->p_type == PT_DYNAMIC)
			table = segment;
	}
	/* A file of split debug information keeps the header and drops the table. */
	if (!table || table->p_filesz == 0)
		return ENOEXEC;
	error = sdc_image_locate(image, table->p_vaddr, &offset, &room);
	if (error)
		return error;
	count = MIN(MIN(room, table->p_filesz) / sizeof(Elf64_Dyn), MAX_ENTRIES);
	image->entries = calloc(count + 1, sizeof(Elf64_Dyn));
	if (!image->entries)
		return ENOMEM;
	error = sdc_os_read_at(image->fd, image->entries, count * sizeof(Elf64_Dyn), offset);
	while (image->entries[image->entry_count].d_tag != DT_NULL)
		image->entry_count++;
	return error ? error : image->entry_count < count ? 0 : EBADMSG;
}

uint64_t sdc_image_value(const struct sdc_image *image, Elf64_Sxword tag)
{
	for (size_t i = image->entry_count; i-- > 0;) {
		if (image->entries[i].d_tag == tag)
			return image->entries[i].d_un.d_val;
	}
	return 0;
}

int sdc_image_read(const struct sdc_image *image, uint64_t address, void *buffer, size_t size)
{
	uint64_t offset, room;
	int error = sdc_image_locate(image, address, &offset, &room);

	if (error || size > room)
		return EBADMSG;
	return sdc_os_read_at(image->fd, buffer, size, offset);
}

const unsigned char *sdc_find_note(const unsigned char *notes, size_t size, uint64_t alignment,
	const char *owner, uint32_t type, size_t least)
{
	const size_t step = alignment == 8 ? 8 : 4;

	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
		const unsigned char *name = notes + at + sizeof(Elf64_Nhdr);
		Elf64_Nhdr note;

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

void sdc_image_free(struct sdc_image *image)
{
	free(image->entries);
	free(image->segments);
}
