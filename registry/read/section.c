/*
 * Finds a registry in an ELF file. Each SIDECAR_REGISTRY leaves its records in .sidecar, and in
 * .sidecar_labels its symbol's name with a pointer to them. A host in another language may put
 * exported records in .sidecar, with no label.
 */
#include "registry/read/section.h"

#include <stdlib.h>
#include <string.h>

#include "binary/tools/libelf.h"
#include "common/text.h"
#include "registry/records.h"
#include "registry/registry.h"

#define LABEL_SIZE sizeof(struct sidecar_label_)
#define LABEL_ALIGNMENT 8
#define RECORD_SIZE sizeof(struct sidecar_record)

_Static_assert(RECORD_SIZE == 576, "the record format has no padding and never changes size");

struct binary {
	Elf *elf;
	bool object; /* not linked yet: addresses count from each section's start */
	size_t names; /* the section that holds the sections' names */
};

struct label {
	const char *symbol;
	Elf_Scn *section;
	uint64_t offset; /* of its pointer, in that section */
	uint64_t stored; /* what the pointer holds unless a relocation says otherwise */
};

/* What looks like damage may be a read that failed. */
#define refuse(report, status, path, ...) \
	(sdc_elf_fault() ? refuse_fault(path, report) : sdc_fail(report, status, path, __VA_ARGS__))

static enum sidecar_status refuse_fault(const char *path, struct sdc_report *report)
{
	return sdc_fail_errno(report, sdc_elf_fault(), path, "read it");
}

/* Goes on to the next section called @name. An object may have several. */
static Elf_Scn *next_section(
	const struct binary *binary, Elf_Scn *section, const char *name, GElf_Shdr *header)
{
	while ((section = elf_nextscn(binary->elf, section))) {
		const char *found = gelf_getshdr(section, header)
			? elf_strptr(binary->elf, binary->names, header->sh_name)
			: NULL;

		if (found && strcmp(found, name) == 0 && header->sh_type == SHT_PROGBITS)
			return section;
	}
	return NULL;
}

/* Where a relocation in @table fills in the pointer at @place, gives what it puts there. */
static bool relocate(const struct binary *binary, Elf_Scn *table, const GElf_Shdr *header,
	uint64_t place, GElf_Sym *target)
{
	Elf_Data *symbols = elf_getdata(elf_getscn(binary->elf, header->sh_link), NULL);
	Elf_Data *entries = elf_getdata(table, NULL);
	GElf_Rela entry;

	for (int i = 0; entries && gelf_getrela(entries, i, &entry); i++) {
		if (entry.r_offset != place)
			continue;
		*target = (GElf_Sym){ 0 };
		if (GELF_R_SYM(entry.r_info) && symbols)
			gelf_getsym(symbols, (int)GELF_R_SYM(entry.r_info), target);
		target->st_value += (uint64_t)entry.r_addend;
		return true;
	}
	return false;
}

static GElf_Sym follow(const struct binary *binary, const struct label *label)
{
	GElf_Sym target = { .st_value = label->stored };
	Elf_Scn *table = NULL;
	GElf_Shdr header;
	uint64_t place = label->offset;

	if (!binary->object && gelf_getshdr(label->section, &header))
		place += header.sh_addr;
	while ((table = elf_nextscn(binary->elf, table))) {
		if (!gelf_getshdr(table, &header) || header.sh_type != SHT_RELA)
			continue;
		if (binary->object && header.sh_info != elf_ndxscn(label->section))
			continue;
		if (relocate(binary, table, &header, place, &target))
			break;
	}
	return target;
}

static const Elf_Data *find_records(const struct binary *binary, const GElf_Sym *target, size_t *at)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = next_section(binary, section, ".sidecar", &header))) {
		const Elf_Data *data = elf_rawdata(section, NULL);

		*at = target->st_value - (binary->object ? 0 : header.sh_addr);
		if (binary->object && target->st_shndx != elf_ndxscn(section))
			continue;
		if (data && data->d_buf && *at < data->d_size)
			return data;
	}
	return NULL;
}

static enum sidecar_status copy_records(const struct binary *binary, const struct label *label,
	const char *path, struct sidecar_record **records, struct sdc_report *report)
{
	GElf_Sym target = follow(binary, label);
	size_t at = 0, count = 0;
	const Elf_Data *data = find_records(binary, &target, &at);
	const unsigned char *first;

	if (!data)
		return refuse(report, SIDECAR_UNREADABLE_INPUT, path,
			"the records of %s are not in its .sidecar section; it is damaged, so "
			"build it again",
			label->symbol);
	if (sdc_elf_fault())
		return refuse_fault(path, report);
	first = (const unsigned char *)data->d_buf + at;
	while (count < (data->d_size - at) / RECORD_SIZE) {
		const unsigned char *row = first + count++ * RECORD_SIZE;

		if (sdc_get_le(row + offsetof(struct sidecar_record, kind), 4) == SIDECAR_ROW_END)
			break;
	}
	/* The zeroed row at the end stops a reader where SIDECAR_END is missing. */
	*records = calloc(count + 1, RECORD_SIZE);
	if (!*records)
		return sdc_fail_memory(report);
	memcpy(*records, first, count * RECORD_SIZE);
	return SIDECAR_OK;
}

/* Counts the labels that @symbol fits, gives the last of them, and lists all in @listed. */
static size_t find_labels(const struct binary *binary, const char *symbol, struct label *label,
	struct sdc_text *listed)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	size_t matches = 0;

	while ((section = next_section(binary, section, ".sidecar_labels", &header))) {
		const Elf_Data *data = elf_rawdata(section, NULL);

		for (size_t at = 0; data && data->d_buf && at + LABEL_SIZE <= data->d_size;) {
			const unsigned char *bytes = (const unsigned char *)data->d_buf + at;
			const char *name =
				(const char *)bytes + offsetof(struct sidecar_label_, symbol);
			size_t pointer = offsetof(struct sidecar_label_, records);

			/* Alignment and sanitizers leave zeros between labels. */
			if (sdc_get_le(bytes, 3) != (SIDECAR_RECORD_FORMAT & 0xffffff) ||
				!memchr(name, '\0', SIDECAR_NAME_SIZE)) {
				at += LABEL_ALIGNMENT;
				continue;
			}
			sdc_text_printf(listed, "%s%s", listed->length ? ", " : "", name);
			if (!symbol || strcmp(symbol, name) == 0) {
				*label = (struct label){ name, section, at + pointer,
					sdc_get_le(bytes + pointer, 8) };
				matches++;
			}
			at += LABEL_SIZE;
		}
	}
	return matches;
}

/* The bytes of .sidecar, where there is just one such section; or NULL. */
static const Elf_Data *only_section(const struct binary *binary)
{
	GElf_Shdr header;
	Elf_Scn *section = next_section(binary, NULL, ".sidecar", &header);
	const Elf_Data *data = section ? elf_rawdata(section, NULL) : NULL;

	if (!data || !data->d_buf || next_section(binary, section, ".sidecar", &header))
		return NULL;
	return data;
}

static bool is_too_large(const struct binary *binary)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;

	while ((section = next_section(binary, section, ".sidecar", &header))) {
		if (header.sh_size > SDC_MAX_ROWS * RECORD_SIZE)
			return true;
	}
	return false;
}

static enum sidecar_status choose(const struct binary *binary, const char *path, const char *symbol,
	struct sidecar_record **records, struct sdc_report *report)
{
	struct sdc_text listed = { 0 };
	struct label label = { 0 };
	size_t matches = find_labels(binary, symbol, &label, &listed);
	const Elf_Data *unlabelled = listed.length == 0 ? only_section(binary) : NULL;
	enum sidecar_status status;

	if (listed.failed)
		status = sdc_fail_memory(report);
	else if (sdc_elf_fault())
		status = refuse_fault(path, report);
	else if (matches == 1)
		status = copy_records(binary, &label, path, records, report);
	else if (unlabelled && symbol)
		status = refuse(report, SIDECAR_USAGE, path,
			"its registry has no symbol; leave out --package");
	else if (unlabelled)
		status = sdc_records_copy(
			unlabelled->d_buf, unlabelled->d_size, path, records, report);
	else if (listed.length == 0)
		status = refuse(report, SIDECAR_REGISTRY_INVALID, path,
			"holds no registry; name a file that defines one with SIDECAR_REGISTRY or "
			"is linked with one (an object compiled with -flto shows none until it is "
			"linked)");
	else if (symbol)
		status = refuse(report, SIDECAR_USAGE, path,
			"holds no one registry called %s; give --package one of: %s", symbol,
			listed.data);
	else
		status = refuse(report, SIDECAR_USAGE, path,
			"holds several registries; give --package one of: %s", listed.data);
	sdc_text_free(&listed);
	return status;
}

enum sidecar_status sdc_section_read(int fd, const char *path, const char *symbol,
	struct sidecar_record **records, struct sdc_report *report)
{
	struct binary binary = { 0 };
	enum sidecar_status status;
	size_t sections = 0;
	GElf_Ehdr header;

	binary.elf = sdc_elf_open(fd);
	if (!binary.elf || !gelf_getehdr(binary.elf, &header) ||
		header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB) {
		status = refuse(report, SIDECAR_UNREADABLE_INPUT, path,
			"is neither C source (.c), exported records, nor a 64-bit little-endian "
			"ELF object, library or executable; give --registry one of those");
	} else if (elf_getshdrnum(binary.elf, &sections) != 0 || sections == 0 ||
		elf_getshdrstrndx(binary.elf, &binary.names) != 0) {
		status = refuse(report, SIDECAR_UNREADABLE_INPUT, path,
			"its section table is cut off or was removed; use the file as the linker "
			"or plain `strip` leaves it");
	} else if (is_too_large(&binary)) {
		status = sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, path,
			"holds over %d rows" SDC_FIX "split the package", SDC_MAX_ROWS);
	} else {
		binary.object = header.e_type == ET_REL;
		status = choose(&binary, path, symbol, records, report);
	}
	elf_end(binary.elf);
	return status;
}
