/*
 * The registry's sections in a Windows program or DLL (PE), and in an object for one (COFF). The
 * layouts are those of Microsoft's "PE Format" specification.
 */
#include <string.h>

#include "binary/pe.h"
#include "common/text.h"
#include "registry/read/sections.h"

#define NAME_SIZE 8

#define HEADER_SIZE 20
#define HEADER_SECTION_COUNT 2
#define HEADER_SYMBOLS 8
#define HEADER_OPTIONAL_SIZE 16

#define SECTION_SIZE 40
#define SECTION_STORED 16
#define SECTION_OFFSET 20
#define SECTION_RELOCATIONS 24
#define SECTION_RELOCATION_COUNT 32

#define RELOCATION_SIZE 10
#define RELOCATION_SYMBOL 4

#define SYMBOL_SIZE 18
#define SYMBOL_VALUE 8
#define SYMBOL_SECTION 12

static bool is_labels(const void *name)
{
	return memcmp(name, ".sidelbl", NAME_SIZE) == 0;
}

static bool is_wanted(const void *name)
{
	return is_labels(name) || memcmp(name, ".sidecar", NAME_SIZE) == 0;
}

static int read_linked(int fd, uint64_t size, struct sdc_registry_sections *sections)
{
	struct sdc_pe pe;
	int error = sdc_pe_open(&pe, fd, size);

	if (!error && !pe.is_64_bit)
		error = ENOEXEC;
	for (size_t i = 0; !error && i < pe.section_count; i++) {
		const struct sdc_pe_section *section = &pe.sections[i];

		if (is_wanted(section->name))
			error = sdc_registry_sections_add(sections,
				(struct sdc_registry_section){ is_labels(section->name), i + 1,
					pe.image_base + section->address, .size = section->stored },
				fd, section->offset);
	}
	sdc_pe_close(&pe);
	return error;
}

/* A linked file's pointers are stored as they would be at its preferred address. */
static int follow_linked(int fd, uint64_t size, const struct sdc_registry_section *labels,
	uint64_t offset, struct sdc_pointee *target)
{
	(void)fd, (void)size, (void)labels, (void)offset, (void)target;
	return 0;
}

const struct sdc_section_format sdc_pe_sections = { read_linked, follow_linked };

struct object {
	int fd;
	uint64_t size;
	unsigned char header[HEADER_SIZE];
};

/* Reads entry @index of the table at @table, whose entries have @size bytes. */
static int read_entry(
	const struct object *object, uint64_t table, uint64_t index, void *entry, size_t size)
{
	const uint64_t offset = table + index * size;

	return offset + size > object->size ? EBADMSG
					    : sdc_os_read_at(object->fd, entry, size, offset);
}

/* An object has no magic number: it starts with its machine. */
static int open_object(struct object *object, int fd, uint64_t size)
{
	uint64_t machine;
	int error;

	*object = (struct object){ .fd = fd, .size = size };
	error = size < HEADER_SIZE ? ENOEXEC : sdc_os_read_at(fd, object->header, HEADER_SIZE, 0);
	machine = sdc_get_le(object->header, 2);
	if (!error &&
		((machine != SDC_PE_MACHINE_X86_64 && machine != SDC_PE_MACHINE_ARM64) ||
			sdc_get_le(object->header + HEADER_OPTIONAL_SIZE, 2) != 0))
		return ENOEXEC;
	return error;
}

static int read_object(int fd, uint64_t size, struct sdc_registry_sections *sections)
{
	struct object object;
	int error = open_object(&object, fd, size);

	for (size_t i = 0; !error && i < sdc_get_le(object.header + HEADER_SECTION_COUNT, 2); i++) {
		unsigned char section[SECTION_SIZE];
		uint64_t offset, stored;

		error = read_entry(&object, HEADER_SIZE, i, section, sizeof(section));
		if (error || !is_wanted(section))
			continue;
		offset = sdc_get_le(section + SECTION_OFFSET, 4);
		stored = sdc_get_le(section + SECTION_STORED, 4);
		if (offset + stored > size || sections->total + stored > size)
			return EBADMSG;
		error = sdc_registry_sections_add(sections,
			(struct sdc_registry_section){ is_labels(section), i + 1, .size = stored },
			fd, offset);
	}
	return error;
}

static int add_symbol(const struct object *object, uint64_t index, struct sdc_pointee *target)
{
	unsigned char symbol[SYMBOL_SIZE];
	int error = read_entry(object, sdc_get_le(object->header + HEADER_SYMBOLS, 4), index,
		symbol, sizeof(symbol));

	if (error)
		return error;
	target->section = sdc_get_le(symbol + SYMBOL_SECTION, 2);
	target->address += sdc_get_le(symbol + SYMBOL_VALUE, 4);
	return target->section ? 0 : EBADMSG;
}

static int follow_in_object(int fd, uint64_t size, const struct sdc_registry_section *labels,
	uint64_t offset, struct sdc_pointee *target)
{
	unsigned char section[SECTION_SIZE], relocation[RELOCATION_SIZE];
	struct object object;
	int error = open_object(&object, fd, size);

	if (!error)
		error = read_entry(
			&object, HEADER_SIZE, labels->number - 1, section, sizeof(section));
	for (size_t i = 0; !error && i < sdc_get_le(section + SECTION_RELOCATION_COUNT, 2); i++) {
		error = read_entry(&object, sdc_get_le(section + SECTION_RELOCATIONS, 4), i,
			relocation, sizeof(relocation));
		if (!error && sdc_get_le(relocation, 4) == offset)
			return add_symbol(
				&object, sdc_get_le(relocation + RELOCATION_SYMBOL, 4), target);
	}
	return error ? error : EBADMSG;
}

const struct sdc_section_format sdc_coff_sections = { read_object, follow_in_object };
