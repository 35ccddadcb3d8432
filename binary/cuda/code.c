/* Finds where a file keeps its device code. */
#include "binary/cuda/formats.h"

#include <ar.h>
#include <stdlib.h>
#include <string.h>

#include "binary/tools/libelf.h"
#include "common/file.h"

enum sdc_format sdc_format_of(int fd, uint64_t size)
{
	/* Enough for a licence in a comment before PTX's first directive. */
	char head[16 * KIB] = { 0 };

	if (sdc_os_read_at(fd, head, MIN(size, sizeof(head) - 1), 0) != 0)
		return SDC_FORMAT_UNREAD;
	if (sdc_starts_with(head, ELFMAG))
		return sdc_get_le((unsigned char *)head + offsetof(Elf64_Ehdr, e_machine), 2) ==
				EM_CUDA
			? SDC_FORMAT_CUBIN
			: SDC_FORMAT_ELF;
	if (sdc_starts_with(head, ARMAG))
		return SDC_FORMAT_ARCHIVE;
	if (sdc_starts_with(head, SDC_FATBIN_MAGIC))
		return SDC_FORMAT_FATBIN;
	if (sdc_starts_with(head, "PK\3\4"))
		return SDC_FORMAT_ZIP;
	if (sdc_starts_with(head, "MZ") || sdc_starts_with(head, "\xcf\xfa\xed\xfe"))
		return SDC_FORMAT_FOREIGN;
	return sdc_ptx_begins(head) ? SDC_FORMAT_PTX : SDC_FORMAT_UNKNOWN;
}

struct sdc_module *sdc_module_add(struct sdc_code *code, const struct sdc_input *input,
	enum sdc_origin origin, const char *problem)
{
	struct sdc_module *modules = sdc_grow(code->modules, code->count, sizeof(*modules));

	if (!modules)
		return NULL;
	code->modules = modules;
	modules[code->count] =
		(struct sdc_module){ input->name, .origin = origin, .problem = problem };
	return &modules[code->count++];
}

struct sdc_image *sdc_image_add(struct sdc_module *module)
{
	/* Most modules have one image or a few, and a library may have thousands of modules. */
	struct sdc_image *images =
		realloc(module->images, (module->image_count + 1) * sizeof(*images));

	if (!images)
		return NULL;
	module->images = images;
	images[module->image_count] = (struct sdc_image){ 0 };
	return &images[module->image_count++];
}

static int add_problem(const struct sdc_input *input, struct sdc_code *code, const char *problem)
{
	return sdc_module_add(code, input, SDC_LINKED, problem) ? 0 : ENOMEM;
}

static const char *section_name(Elf *elf, Elf_Scn *section, GElf_Shdr *header)
{
	size_t names;

	if (!gelf_getshdr(section, header) || elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	return elf_strptr(elf, names, header->sh_name);
}

static bool has_section(Elf *elf, const char *wanted)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		const char *name = section_name(elf, section, &header);

		if (name && strcmp(name, wanted) == 0 && header.sh_size > 0 &&
			header.sh_type != SHT_NOBITS)
			return true;
	}
	return false;
}

/* The ELF file is the @size bytes at @base, since it may be a member of an archive. */
static int read_elf(const struct sdc_input *input, Elf *elf, uint64_t base, uint64_t size,
	struct sdc_code *code)
{
	/* After the device link, the relocatable code is still there but is never loaded. */
	const char *linked = has_section(elf, ".nv_fatbin") ? ".nv_fatbin" : "__nv_relfatbin";
	size_t sections = 0;
	GElf_Ehdr file;
	GElf_Shdr header;
	int error = 0;

	if (!gelf_getehdr(elf, &file))
		return add_problem(input, code, "its ELF header is cut short or damaged");
	if (file.e_shoff == 0)
		return sdc_fatbin_find(input, base, base + size, SDC_LINKED, code);
	if (elf_getshdrnum(elf, &sections) != 0 || sections < 2)
		return add_problem(input, code, "its section table is cut off or damaged");
	if (has_section(elf, ".nvFatBinSegment") && !has_section(elf, linked))
		return add_problem(
			input, code, "it registers device code, but has no section of it");
	for (Elf_Scn *section = NULL; !error && (section = elf_nextscn(elf, section));) {
		const char *name = section_name(elf, section, &header);
		uint64_t start;

		if (name && (header.sh_type == SHT_NOBITS || header.sh_type == SHT_NULL))
			continue;
		if (!name || header.sh_offset > size || header.sh_size > size - header.sh_offset)
			return add_problem(input, code, "a section is cut off or damaged");
		start = base + header.sh_offset;
		if (strcmp(name, linked) == 0)
			error = sdc_fatbin_read(
				input, start, start + header.sh_size, SDC_LINKED, code);
		else if ((header.sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
			header.sh_type == SHT_PROGBITS && strcmp(name, "__nv_relfatbin") != 0)
			error = sdc_fatbin_find(
				input, start, start + header.sh_size, SDC_EMBEDDED, code);
	}
	return error;
}

static int read_archive(const struct sdc_input *input, Elf *archive, struct sdc_code *code)
{
	Elf_Cmd next = ELF_C_READ;
	uint64_t end = SARMAG;
	int error = 0;

	for (Elf *member; !error && (member = elf_begin(input->fd, next, archive));
		elf_end(member)) {
		const Elf_Arhdr *header = elf_getarhdr(member);
		uint64_t base = (uint64_t)elf_getbase(member);

		end = header ? base + (uint64_t)header->ar_size : UINT64_MAX;
		if (end <= input->size && elf_kind(member) == ELF_K_ELF)
			error = read_elf(input, member, base, end - base, code);
		next = elf_next(member);
	}
	/* Members are padded to an even size. */
	if (!error && input->size - end > 1)
		return add_problem(input, code, "the archive is cut short or damaged");
	return error;
}

static int read_binary(const struct sdc_input *input, struct sdc_code *code)
{
	Elf *elf = sdc_elf_open(input->fd);
	int error = elf_kind(elf) == ELF_K_AR ? read_archive(input, elf, code)
					      : read_elf(input, elf, 0, input->size, code);

	error = error ? error : sdc_elf_fault();
	elf_end(elf);
	return error;
}

/* Such a file has no header but its own, so it is read whatever the depth. */
static int read_bare(const struct sdc_input *input, bool ptx, struct sdc_code *code)
{
	struct sdc_module *module = sdc_module_add(code, input, SDC_BARE, NULL);
	struct sdc_image *image = module ? sdc_image_add(module) : NULL;
	int error;

	if (!image)
		return ENOMEM;
	*image =
		(struct sdc_image){ .target.ptx = ptx, .stored = input->size, .size = input->size };
	error = sdc_images_read(input, code, code->count - 1, false);
	if (image->target.capability == 0)
		module->image_count = 0;
	return error;
}

static int read_headers(const struct sdc_input *input, struct sdc_code *code)
{
	switch (sdc_format_of(input->fd, input->size)) {
	case SDC_FORMAT_ELF:
	case SDC_FORMAT_ARCHIVE:
		return read_binary(input, code);
	case SDC_FORMAT_FATBIN:
		return sdc_fatbin_read(input, 0, input->size, SDC_BARE, code);
	case SDC_FORMAT_CUBIN:
		return read_bare(input, false, code);
	case SDC_FORMAT_PTX:
		return read_bare(input, true, code);
	case SDC_FORMAT_UNREAD:
		return EIO;
	case SDC_FORMAT_FOREIGN:
		return add_problem(input, code, "sidecar does not read Windows or macOS binaries");
	default:
		return add_problem(input, code,
			input->size ? "it is no ELF file, fatbin, cubin or PTX" : "it is empty");
	}
}

enum sidecar_status sdc_code_read(
	const struct sdc_input *input, struct sdc_code *code, struct sdc_report *report)
{
	size_t first = code->count;
	bool embedded = true;
	int error = read_headers(input, code);

	if (!error && input->depth != SDC_READ_TARGETS)
		error = sdc_images_read(input, code, first, false);
	for (size_t i = first; i < code->count; i++) {
		code->modules[i].number = i - first + 1;
		if (code->modules[i].origin != SDC_EMBEDDED &&
			!sdc_module_is_empty(&code->modules[i]))
			embedded = false;
	}
	if (!error &&
		(input->depth == SDC_READ_ALL || (input->depth == SDC_READ_KERNELS && embedded)))
		error = sdc_images_read(input, code, first, true);
	return error ? sdc_fail_errno(report, error, input->name, "read its device code")
		     : SIDECAR_OK;
}

void sdc_code_free(struct sdc_code *code)
{
	for (size_t m = 0; m < code->count; m++) {
		struct sdc_module *module = &code->modules[m];

		for (size_t i = 0; i < module->image_count; i++) {
			for (size_t k = 0; k < module->images[i].kernel_count; k++)
				free(module->images[i].kernels[k].name);
			free(module->images[i].kernels);
		}
		free(module->images);
	}
	free(code->modules);
	*code = (struct sdc_code){ 0 };
}

bool sdc_module_is_empty(const struct sdc_module *module)
{
	for (size_t i = 0; i < module->image_count; i++) {
		if (!module->images[i].unpacked || module->images[i].kernel_count > 0)
			return false;
	}
	return !module->problem;
}

bool sdc_module_holds(const struct sdc_module *module, struct sdc_target target)
{
	for (size_t i = 0; i < module->image_count; i++) {
		if (sdc_target_equal(module->images[i].target, target))
			return true;
	}
	return false;
}

struct sdc_targets sdc_code_targets(const struct sdc_code *code)
{
	struct sdc_targets targets = { 0 };

	for (size_t m = 0; m < code->count; m++) {
		const struct sdc_module *module = &code->modules[m];

		for (size_t i = 0; i < module->image_count && !sdc_module_is_empty(module); i++)
			sdc_targets_add(&targets, module->images[i].target);
	}
	return targets;
}
