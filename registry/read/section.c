/*
 * Each SIDECAR_REGISTRY puts its records in the section .sidecar, and a label in .sidecar_labels.
 * The label holds the name of the registry's symbol and a pointer to its records. A host written in
 * another language may put exported records in .sidecar without a label.
 */
#include "registry/read/section.h"

#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "common/text.h"
#include "registry/records.h"
#include "registry/registry.h"

#define LABEL_SIZE sizeof(struct sidecar_label_)
#define LABEL_ALIGNMENT 8
#define RECORD_SIZE sizeof(struct sidecar_record)

_Static_assert(RECORD_SIZE == 576, "the record format has no padding and never changes size");

struct label {
	const char *symbol;
	size_t section;
	uint64_t offset; /* of its pointer, in that section */
	uint64_t stored; /* the pointer's value, unless a relocation replaces it */
};

/* Like sdc_fail(), but if a read or allocation has failed, that is the cause to report. */
#define refuse(elf, report, status, path, ...) \
	((elf)->failure ? refuse_failure(elf, path, report) \
			: sdc_fail(report, status, path, __VA_ARGS__))

static enum sidecar_status refuse_failure(
	const struct sdc_elf *elf, const char *path, struct sdc_report *report)
{
	return sdc_fail_errno(report, elf->failure, path, "read it");
}

/* In an object that is not linked yet, addresses count from the start of each section. */
static bool is_object(const struct sdc_elf *elf)
{
	return elf->header.e_type == ET_REL;
}

static uint64_t section_address(const struct sdc_elf *elf, size_t section)
{
	return is_object(elf) ? 0 : elf->sections[section].sh_addr;
}

/* The next section called @name after section @index, or 0. An object may have several. */
static size_t next_section(struct sdc_elf *elf, size_t index, const char *name)
{
	while (++index < elf->section_count) {
		const char *found = sdc_elf_section_name(elf, index);

		if (found && strcmp(found, name) == 0 &&
			elf->sections[index].sh_type == SHT_PROGBITS)
			return index;
	}
	return 0;
}

/* If a relocation in section @table sets the pointer at @address, gives its @target. */
static bool find_relocation(
	struct sdc_elf *elf, size_t table, uint64_t address, struct Elf64_Sym *target)
{
	struct Elf64_Rela entry;

	for (size_t i = 0; sdc_elf_table_entry(elf, table, i, &entry, sizeof(entry)); i++) {
		if (entry.r_offset != address)
			continue;
		*target = (struct Elf64_Sym){ 0 };
		if (SDC_ELF_R_SYM(entry.r_info))
			sdc_elf_table_entry(elf, elf->sections[table].sh_link,
				SDC_ELF_R_SYM(entry.r_info), target, sizeof(*target));
		target->st_value += (uint64_t)entry.r_addend;
		return true;
	}
	return false;
}

/* Where the label's pointer leads: an address and, in an object, a section. */
static struct Elf64_Sym resolve_label(struct sdc_elf *elf, const struct label *label)
{
	struct Elf64_Sym target = { .st_value = label->stored };
	uint64_t address = section_address(elf, label->section) + label->offset;

	for (size_t i = 1; i < elf->section_count; i++) {
		if (elf->sections[i].sh_type != SHT_RELA ||
			(is_object(elf) && elf->sections[i].sh_info != label->section))
			continue;
		if (find_relocation(elf, i, address, &target))
			break;
	}
	return target;
}

/* The bytes from @target to the end of the .sidecar section that holds it, or NULL. */
static const unsigned char *find_records(
	struct sdc_elf *elf, const struct Elf64_Sym *target, size_t *size)
{
	for (size_t i = 0; (i = next_section(elf, i, ".sidecar"));) {
		const unsigned char *bytes = sdc_elf_section_bytes(elf, i);
		uint64_t at = target->st_value - section_address(elf, i);

		if (bytes && at < elf->sections[i].sh_size &&
			(!is_object(elf) || target->st_shndx == i)) {
			*size = elf->sections[i].sh_size - at;
			return bytes + at;
		}
	}
	return NULL;
}

static enum sidecar_status copy_records(struct sdc_elf *elf, const struct label *label,
	const char *path, struct sidecar_record **records, struct sdc_report *report)
{
	struct Elf64_Sym target = resolve_label(elf, label);
	size_t size = 0, count = 0;
	const unsigned char *first = find_records(elf, &target, &size);

	if (!first || elf->failure)
		return refuse(elf, report, SIDECAR_UNREADABLE_INPUT, path,
			"the records of %s are not in its .sidecar section, so it is "
			"damaged" SDC_FIX "build it again",
			label->symbol);
	while (count < size / RECORD_SIZE) {
		const unsigned char *row = first + count++ * RECORD_SIZE;

		if (sdc_get_le(row + offsetof(struct sidecar_record, kind), 4) == SIDECAR_ROW_END)
			break;
	}
	/* The extra row of zeros stops a reader if SIDECAR_END is missing. */
	*records = calloc(count + 1, RECORD_SIZE);
	if (!*records)
		return sdc_fail_memory(report);
	memcpy(*records, first, count * RECORD_SIZE);
	return SIDECAR_OK;
}

struct label_list {
	struct label *items;
	size_t count;
	struct sdc_text names; /* of all labels, also those that are not in @items */
};

static void add_label(struct label_list *list, struct label label)
{
	struct label *items = sdc_grow(list->items, list->count, sizeof(*items));

	if (!items) {
		list->names.failed = true;
		return;
	}
	list->items = items;
	items[list->count++] = label;
}

/* Lists the labels called @symbol, or all labels if that is NULL. */
static void find_labels(struct sdc_elf *elf, const char *symbol, struct label_list *list)
{
	for (size_t i = 0; (i = next_section(elf, i, ".sidecar_labels"));) {
		const unsigned char *labels = sdc_elf_section_bytes(elf, i);

		for (size_t at = 0; labels && at + LABEL_SIZE <= elf->sections[i].sh_size;) {
			const unsigned char *bytes = labels + at;
			const char *name =
				(const char *)bytes + offsetof(struct sidecar_label_, symbol);
			size_t pointer = offsetof(struct sidecar_label_, records);

			/* Alignment and sanitizers leave zeros between labels. */
			if (sdc_get_le(bytes, 3) != (SIDECAR_RECORD_FORMAT & 0xffffff) ||
				!memchr(name, '\0', SIDECAR_NAME_SIZE)) {
				at += LABEL_ALIGNMENT;
				continue;
			}
			sdc_text_printf(&list->names, "%s%s", list->names.length ? ", " : "", name);
			if (!symbol || strcmp(symbol, name) == 0)
				add_label(list,
					(struct label){ name, i, at + pointer,
						sdc_get_le(bytes + pointer, 8) });
			at += LABEL_SIZE;
		}
	}
}

/* The bytes of .sidecar if there is exactly one such section and it is not empty; or NULL. */
static const unsigned char *only_section(struct sdc_elf *elf, size_t *size)
{
	size_t section = next_section(elf, 0, ".sidecar");

	if (!section || next_section(elf, section, ".sidecar"))
		return NULL;
	*size = elf->sections[section].sh_size;
	return *size ? sdc_elf_section_bytes(elf, section) : NULL;
}

static bool is_too_large(struct sdc_elf *elf)
{
	for (size_t i = 0; (i = next_section(elf, i, ".sidecar"));) {
		if (elf->sections[i].sh_size > SDC_MAX_ROWS * RECORD_SIZE)
			return true;
	}
	return false;
}

static enum sidecar_status copy_labelled(struct sdc_elf *elf, const struct label_list *labels,
	const char *path, struct sdc_registry_list *list, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	if (labels->count > SDC_MAX_VARIANTS)
		return sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, path,
			"holds over %d registries" SDC_FIX "name one with --package",
			SDC_MAX_VARIANTS);
	for (size_t i = 0; status == SIDECAR_OK && i < labels->count; i++) {
		struct sidecar_record **records =
			sdc_registry_list_add(list, labels->items[i].symbol);

		status = records ? copy_records(elf, &labels->items[i], path, records, report)
				 : sdc_fail_memory(report);
	}
	return status;
}

static enum sidecar_status read_registries(struct sdc_elf *elf, const char *path,
	const char *symbol, struct sdc_registry_list *list, struct sdc_report *report)
{
	struct label_list labels = { 0 };
	const struct sdc_text *listed = &labels.names;
	const unsigned char *unlabelled;
	enum sidecar_status status;
	size_t size = 0;

	find_labels(elf, symbol, &labels);
	unlabelled = listed->length == 0 ? only_section(elf, &size) : NULL;
	if (listed->failed)
		status = sdc_fail_memory(report);
	else if (elf->failure)
		status = refuse_failure(elf, path, report);
	else if (labels.count == 1 || (labels.count > 1 && list->several && !symbol))
		status = copy_labelled(elf, &labels, path, list, report);
	else if (unlabelled && symbol)
		status = sdc_fail(report, SIDECAR_USAGE, path,
			"its registry has no symbol" SDC_FIX "leave out --package");
	else if (unlabelled)
		status = sdc_registry_list_copy(list, unlabelled, size, path, report);
	else if (listed->length == 0)
		status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, path,
			"holds no registry" SDC_FIX
			"name a file that defines one with SIDECAR_REGISTRY or "
			"is linked with one (an object compiled with -flto shows none until it is "
			"linked)");
	else if (symbol)
		status = sdc_fail(report, SIDECAR_USAGE, path,
			"holds no one registry called %s" SDC_FIX "give --package one of: %s",
			symbol, listed->data);
	else
		status = sdc_fail(report, SIDECAR_USAGE, path,
			"holds several registries" SDC_FIX "give --package one of: %s",
			listed->data);
	sdc_text_free(&labels.names);
	free(labels.items);
	return status;
}

enum sidecar_status sdc_section_read_list(int fd, const char *path, const char *symbol,
	struct sdc_registry_list *list, struct sdc_report *report)
{
	struct sdc_file_info info;
	enum sidecar_status status;
	struct sdc_elf elf;
	int error = sdc_os_open_info(fd, &info);

	if (error)
		return sdc_fail_errno(report, error, path, "read it");
	if (sdc_elf_open(&elf, fd, 0, info.size) != 0 || !sdc_elf_is_64_bit_le(&elf))
		status = refuse(&elf, report, SIDECAR_UNREADABLE_INPUT, path,
			"is neither C source (.c), exported records, nor a 64-bit little-endian "
			"ELF object, library or executable" SDC_FIX "give --registry one of those");
	else if (elf.section_count == 0)
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"its section table is cut off or was removed" SDC_FIX
			"use the file as the linker or plain `strip` leaves it");
	else if (is_too_large(&elf))
		status = sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, path,
			"holds over %d rows" SDC_FIX "split the package", SDC_MAX_ROWS);
	else
		status = read_registries(&elf, path, symbol, list, report);
	sdc_elf_close(&elf);
	return status;
}

enum sidecar_status sdc_section_read(int fd, const char *path, const char *symbol,
	struct sidecar_record **records, struct sdc_report *report)
{
	struct sdc_registry_list list = { 0 };

	return sdc_registry_list_take(
		&list, sdc_section_read_list(fd, path, symbol, &list, report), records);
}
