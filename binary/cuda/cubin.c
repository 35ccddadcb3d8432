/* Reads a cubin in memory: its target, its toolkit and its kernels. No offset in it is trusted. */
#include "binary/cuda/formats.h"

#include <stdlib.h>
#include <string.h>

#include "binary/cuda/sass.h"
#include "binary/elf.h"
#include "common/text.h"

#define DAMAGED "a cubin is cut short or damaged"

/* The two layouts of a cubin's e_flags, told apart by EI_OSABI. */
enum { OSABI_OLD = 0x33, OSABI_NEW = 0x41 };
#define OLD_ARCHITECTURE_FLAG 0x800
#define NEW_ARCHITECTURE_FLAG 0x8

#define KERNEL_MARK 0x10 /* in a symbol's st_other */
#define ASSERT "__assertfail"

struct cubin {
	const struct sdc_image_bytes *bytes;
	struct sdc_elf elf;
	size_t symbols, symbol_names; /* section indexes */
	size_t symbol_count;
	struct sdc_sass sass;
};

/* A section that does not exist, or lies outside the cubin, is given as an empty SHT_NULL one. */
static struct Elf64_Shdr section_at(const struct cubin *cubin, size_t index)
{
	const struct sdc_elf *elf = &cubin->elf;

	if (index < elf->section_count &&
		sdc_elf_contains(elf, elf->sections[index].sh_offset, elf->sections[index].sh_size))
		return elf->sections[index];
	return (struct Elf64_Shdr){ 0 };
}

static const char *section_name(struct cubin *cubin, size_t index)
{
	const char *name = sdc_elf_section_name(&cubin->elf, index);

	return name && section_at(cubin, index).sh_name ? name : "";
}

static struct Elf64_Sym symbol_at(struct cubin *cubin, size_t index)
{
	struct Elf64_Sym symbol;

	sdc_elf_table_entry(&cubin->elf, cubin->symbols, index, &symbol, sizeof(symbol));
	return symbol;
}

static const char *symbol_name(struct cubin *cubin, const struct Elf64_Sym *symbol)
{
	const char *name = sdc_elf_string(&cubin->elf, cubin->symbol_names, symbol->st_name);

	return name ? name : "";
}

static bool is_code(const struct Elf64_Shdr *section)
{
	return section->sh_type == SHT_PROGBITS && (section->sh_flags & SHF_EXECINSTR);
}

static const char *read_header(struct cubin *cubin, struct sdc_image *image)
{
	const struct Elf64_Ehdr *header = &cubin->elf.header;
	int error = sdc_elf_open_memory(&cubin->elf, cubin->bytes->data, cubin->bytes->size);
	bool old;

	if (cubin->bytes->size < sizeof(*header))
		return DAMAGED;
	if (!sdc_elf_is_64_bit_le(&cubin->elf) || header->e_machine != EM_CUDA)
		return "an image is no 64-bit cubin";
	old = header->e_ident[EI_OSABI] == OSABI_OLD;
	if (!old && (header->e_ident[EI_OSABI] != OSABI_NEW || header->e_ident[EI_ABIVERSION] != 8))
		return "a cubin has a layout that sidecar does not know";
	image->target =
		(struct sdc_target){ .capability = header->e_flags >> (old ? 0 : 8) & 0xff };
	/* Targets such as sm_90a begin with Hopper. In older cubins the bit means something else.
	 */
	if (image->target.capability >= 90 &&
		(header->e_flags & (old ? OLD_ARCHITECTURE_FLAG : NEW_ARCHITECTURE_FLAG)))
		image->target.suffix = 'a';
	if (old && header->e_version >= 50 && header->e_version < 1000)
		image->toolkit = SDC_CUDA(header->e_version / 10, header->e_version % 10);
	if (error || image->target.capability < 10 ||
		header->e_shentsize != sizeof(struct Elf64_Shdr) ||
		!sdc_elf_contains(&cubin->elf, header->e_shoff,
			MAX(header->e_shnum, 1U) * sizeof(struct Elf64_Shdr)) ||
		!sdc_elf_contains(
			&cubin->elf, header->e_phoff, header->e_phnum * sizeof(struct Elf64_Phdr)))
		return DAMAGED;
	if (header->e_shnum == 0)
		return "a cubin has no sections, or more than sidecar reads";
	return section_at(cubin, header->e_shstrndx).sh_type == SHT_STRTAB ? NULL : DAMAGED;
}

/*
 * Reads .nv.compat. Each attribute is a format byte, a name byte and a 2-byte value. In format 4,
 * the value is the size of further data. Attribute 9 marks a target such as sm_90a.
 */
static bool is_for_one_architecture(const unsigned char *bytes, size_t size)
{
	for (size_t at = 0; at + 4 <= size;
		at += 4 + (bytes[at] == 4 ? sdc_get_le(bytes + at + 2, 2) : 0)) {
		if (bytes[at] == 2 && bytes[at + 1] == 9)
			return bytes[at + 2] != 0;
	}
	return false;
}

static unsigned toolkit_in(const void *text, size_t size)
{
	static const char words[] = "Cuda compilation tools, release ";
	const char *found = memmem(text, size, words, strlen(words));
	unsigned long major, minor;
	char *end;

	if (!found)
		return 0;
	major = strtoul(found + strlen(words), &end, 10);
	minor = *end == '.' ? strtoul(end + 1, NULL, 10) : 100;
	return major < 100 && minor < 100 ? SDC_CUDA((unsigned)major, (unsigned)minor) : 0;
}

/*
 * The note holds the assembler's version and options. The options are the only thing that tells a
 * family target, such as sm_100f, from a plain one.
 */
static void read_tool_note(const unsigned char *bytes, size_t size, struct sdc_image *image)
{
	static const char option[] = "-arch sm_";
	const char *target = memmem(bytes, size, option, strlen(option));

	image->toolkit = toolkit_in(bytes, size);
	if (target && !image->target.suffix) {
		target += strlen(option);
		if (target[strspn(target, SDC_DIGITS)] == 'f')
			image->target.suffix = 'f';
	}
}

static const char *read_sections(struct cubin *cubin, struct sdc_image *image)
{
	for (size_t i = 0; i < cubin->elf.section_count; i++) {
		struct Elf64_Shdr section = section_at(cubin, i);
		const char *name = section_name(cubin, i);
		const unsigned char *bytes = cubin->bytes->data + section.sh_offset;

		if (section.sh_type == SHT_SYMTAB) {
			cubin->symbols = i;
			cubin->symbol_names = section.sh_link;
			cubin->symbol_count = section.sh_size / sizeof(struct Elf64_Sym);
		} else if (strcmp(name, ".nv.compat") == 0 && image->target.capability >= 90 &&
			is_for_one_architecture(bytes, section.sh_size)) {
			image->target.suffix = 'a';
		} else if (strcmp(name, ".note.nv.tkinfo") == 0) {
			read_tool_note(bytes, section.sh_size, image);
		} else if (strcmp(name, ".debug_line") == 0) {
			image->line_info = true;
		}
	}
	image->driver = MAX(image->driver, sdc_cuda_for_toolkit(image->toolkit));
	return section_at(cubin, cubin->symbol_names).sh_type == SHT_STRTAB ? NULL : DAMAGED;
}

/* A quick check that saves following the control flow: most cubins have no trap at all. */
static bool can_trap(struct cubin *cubin)
{
	for (size_t i = 0; i < cubin->symbol_count; i++) {
		struct Elf64_Sym symbol = symbol_at(cubin, i);

		if (symbol.st_shndx == SHN_UNDEF &&
			strcmp(symbol_name(cubin, &symbol), ASSERT) == 0)
			return true;
	}
	for (size_t i = 0; i < cubin->elf.section_count; i++) {
		struct Elf64_Shdr section = section_at(cubin, i);

		if (is_code(&section) &&
			sdc_sass_has_trap(cubin->sass.capability,
				cubin->bytes->data + section.sh_offset, section.sh_size))
			return true;
	}
	return false;
}

/* The position of the instruction at @offset of @section, or SIZE_MAX if there is none. */
static size_t position_of(const struct sdc_sass *sass, size_t section, uint64_t offset)
{
	uint64_t index = offset / sdc_sass_width(sass->capability);

	if (section >= sass->section_count ||
		index >= sass->starts[section + 1] - sass->starts[section] - 1)
		return SIZE_MAX;
	return sass->starts[section] + index;
}

/* Records which function each relocated call leads to. Returns false if memory runs out. */
static bool read_relocations(struct cubin *cubin, const struct Elf64_Shdr *table)
{
	size_t size =
		table->sh_type == SHT_RELA ? sizeof(struct Elf64_Rela) : sizeof(struct Elf64_Rel);
	const char *patched = section_name(cubin, table->sh_info);
	struct sdc_sass *sass = &cubin->sass;

	for (size_t at = 0; at + size <= table->sh_size; at += size) {
		struct sdc_sass_relocation relocation, *relocations;
		struct Elf64_Rela entry = { 0 };
		struct Elf64_Sym symbol;

		memcpy(&entry, cubin->bytes->data + table->sh_offset + at, size);
		symbol = symbol_at(cubin, SDC_ELF_R_SYM(entry.r_info));
		relocation = (struct sdc_sass_relocation){ position_of(sass, table->sh_info,
								   entry.r_offset),
			{ SDC_CALL, false,
				position_of(sass, symbol.st_shndx,
					symbol.st_value + (uint64_t)entry.r_addend) } };
		if (strcmp(symbol_name(cubin, &symbol), ASSERT) == 0) {
			relocation.instruction.kind = SDC_TRAP;
			if (strcmp(patched, ".nv.constant4") == 0)
				sass->assert_slot = MIN(sass->assert_slot, entry.r_offset);
		}
		if (relocation.position == SIZE_MAX || SDC_ELF_ST_TYPE(symbol.st_info) != STT_FUNC)
			continue;
		relocations =
			sdc_grow(sass->relocations, sass->relocation_count, sizeof(*relocations));
		if (!relocations)
			return false;
		sass->relocations = relocations;
		relocations[sass->relocation_count++] = relocation;
	}
	return true;
}

/* Fills in cubin->sass: numbers the instructions and collects the relocations. */
static int index_code(struct cubin *cubin, struct sdc_image *image)
{
	struct sdc_sass *sass = &cubin->sass;
	uint64_t total = 0;

	sass->sections = calloc(cubin->elf.section_count + 1, sizeof(*sass->sections));
	sass->starts = calloc(cubin->elf.section_count + 1, sizeof(*sass->starts));
	if (!sass->sections || !sass->starts)
		return ENOMEM;
	sass->section_count = cubin->elf.section_count;
	for (size_t i = 0; i < cubin->elf.section_count; i++) {
		struct Elf64_Shdr section = section_at(cubin, i);
		uint64_t size = is_code(&section) ? section.sh_size : 0;

		total += size;
		sass->sections[i] = cubin->bytes->data + section.sh_offset;
		sass->starts[i + 1] = sass->starts[i] + size / sdc_sass_width(sass->capability) + 1;
	}
	if (total > cubin->bytes->size)
		image->problem = DAMAGED;
	for (size_t i = 0; !image->problem && i < cubin->elf.section_count; i++) {
		struct Elf64_Shdr section = section_at(cubin, i);

		/* Its sh_link is not checked: CUDA 12.0 writes a wrong one. */
		if ((section.sh_type == SHT_REL || section.sh_type == SHT_RELA) &&
			!read_relocations(cubin, &section))
			return ENOMEM;
	}
	if (sass->relocation_count > 0)
		qsort(sass->relocations, sass->relocation_count, sizeof(*sass->relocations),
			sdc_sass_compare_relocations);
	return 0;
}

static int read_kernels(struct cubin *cubin, struct sdc_image *image)
{
	struct sdc_flow flow = { .decode = sdc_sass_decode, .context = &cubin->sass };
	bool walk = !image->traps_unknown && can_trap(cubin);
	int error = walk ? index_code(cubin, image) : 0;

	if (walk && !error)
		flow.count = cubin->sass.starts[cubin->elf.section_count];
	for (size_t i = 0; !error && !image->problem && i < cubin->symbol_count; i++) {
		struct Elf64_Sym symbol = symbol_at(cubin, i);
		const char *name = symbol_name(cubin, &symbol);
		struct Elf64_Shdr section;

		if (SDC_ELF_ST_TYPE(symbol.st_info) != STT_FUNC ||
			!(symbol.st_other & KERNEL_MARK) || symbol.st_shndx == SHN_UNDEF)
			continue;
		section = section_at(cubin, symbol.st_shndx);
		if (!name[0] || !is_code(&section) || symbol.st_value >= section.sh_size)
			image->problem = DAMAGED;
		else
			error = sdc_kernel_add(cubin->bytes, image, name, strlen(name),
				walk &&
					sdc_flow_always_traps(&flow,
						position_of(&cubin->sass, symbol.st_shndx,
							symbol.st_value)));
	}
	sdc_flow_free(&flow);
	return flow.failed ? ENOMEM : error;
}

int sdc_cubin_read(const struct sdc_image_bytes *bytes, struct sdc_image *image)
{
	struct cubin cubin = { .bytes = bytes, .sass.assert_slot = UINT64_MAX };
	int error = 0;

	image->problem = read_header(&cubin, image);
	if (!image->problem)
		image->problem = read_sections(&cubin, image);
	if (!image->problem) {
		cubin.sass.capability = image->target.capability;
		image->traps_unknown = sdc_sass_width(image->target.capability) == 0;
		error = read_kernels(&cubin, image);
	}
	free(cubin.sass.relocations);
	free(cubin.sass.starts);
	free(cubin.sass.sections);
	return sdc_elf_close(&cubin.elf) ? ENOMEM : error;
}
