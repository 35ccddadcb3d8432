/* The registry's sections in an ELF object, library or executable. */
#include <string.h>

#include "binary/elf.h"
#include "registry/read/sections.h"

static bool is_object(const struct sdc_elf *elf)
{
	return elf->header.e_type == ET_REL;
}

static int add_sections(struct sdc_elf *elf, struct sdc_registry_sections *sections)
{
	uint64_t room = elf->size; /* sections do not overlap, so together they fit the file */
	int error = 0;

	for (size_t i = 1; !error && i < elf->section_count; i++) {
		const struct Elf64_Shdr *header = &elf->sections[i];
		const char *name = sdc_elf_section_name(elf, i);
		const bool labels = name && strcmp(name, ".sidecar_labels") == 0;

		if (header->sh_type != SHT_PROGBITS ||
			!(labels || (name && strcmp(name, ".sidecar") == 0)))
			continue;
		if (header->sh_size > SDC_MAX_SECTION_SIZE)
			return EFBIG;
		if (header->sh_size > room ||
			!sdc_elf_contains(elf, header->sh_offset, header->sh_size))
			return EBADMSG;
		room -= header->sh_size;
		error = sdc_registry_sections_add(sections,
			(struct sdc_registry_section){ labels, i,
				is_object(elf) ? 0 : header->sh_addr, .size = header->sh_size },
			elf->fd, header->sh_offset);
	}
	return error;
}

static int read_sections(int fd, uint64_t size, struct sdc_registry_sections *sections)
{
	struct sdc_elf elf;
	int error = ENOEXEC;

	if (sdc_elf_open(&elf, fd, 0, size) == 0 && sdc_elf_is_64_bit_le(&elf))
		error = elf.section_count ? add_sections(&elf, sections) : ENOENT;
	return sdc_elf_close(&elf) ? elf.failure : error;
}

/* If a relocation in section @table sets the pointer at @address, gives its @target. */
static bool find_relocation(
	struct sdc_elf *elf, size_t table, uint64_t address, struct sdc_pointee *target)
{
	struct Elf64_Rela entry;

	for (size_t i = 0; sdc_elf_table_entry(elf, table, i, &entry, sizeof(entry)); i++) {
		struct Elf64_Sym symbol = { 0 };

		if (entry.r_offset != address)
			continue;
		if (SDC_ELF_R_SYM(entry.r_info))
			sdc_elf_table_entry(elf, elf->sections[table].sh_link,
				SDC_ELF_R_SYM(entry.r_info), &symbol, sizeof(symbol));
		*target = (struct sdc_pointee){ is_object(elf) ? symbol.st_shndx : 0,
			symbol.st_value + (uint64_t)entry.r_addend };
		return true;
	}
	return false;
}

static int follow(int fd, uint64_t size, const struct sdc_registry_section *labels, uint64_t offset,
	struct sdc_pointee *target)
{
	struct sdc_elf elf;
	bool found = false;

	sdc_elf_open(&elf, fd, 0, size);
	for (size_t i = 1; !found && i < elf.section_count; i++) {
		if (elf.sections[i].sh_type == SHT_RELA &&
			(!is_object(&elf) || elf.sections[i].sh_info == labels->number))
			found = find_relocation(&elf, i, labels->address + offset, target);
	}
	if (sdc_elf_close(&elf))
		return elf.failure;
	return found || !is_object(&elf) ? 0 : EBADMSG;
}

const struct sdc_section_format sdc_elf_sections = { read_sections, follow };
