/* Recognises the format of a file, and finds the device code in it. */
#include "binary/cuda/formats.h"

#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "common/file.h"
#include "common/sniff.h"

#define AR_MAGIC "!<arch>\n"
#define MODULE_RECORD 24 /* the size of a struct __fatBinC_Wrapper_t */

/* Comes before each member of a static archive. All its fields are text, padded with spaces. */
struct ar_header {
	char name[16], date[12], user[6], group[6], mode[8], size[10], end[2];
};

enum sdc_format sdc_format_of(int fd, uint64_t size)
{
	/* Large enough to get past a licence comment to PTX's first directive. */
	char head[16 * KIB] = { 0 };

	if (sdc_os_read_at(fd, head, MIN(size, sizeof(head) - 1), 0) != 0)
		return SDC_FORMAT_UNREAD;
	if (sdc_starts_with(head, ELFMAG))
		return sdc_get_le((unsigned char *)head + offsetof(struct Elf64_Ehdr, e_machine),
			       2) == EM_CUDA
			? SDC_FORMAT_CUBIN
			: SDC_FORMAT_ELF;
	if (sdc_starts_with(head, AR_MAGIC))
		return SDC_FORMAT_ARCHIVE;
	if (sdc_starts_with(head, SDC_FATBIN_MAGIC))
		return SDC_FORMAT_FATBIN;
	if (sdc_starts_with(head, "PK\3\4"))
		return SDC_FORMAT_ZIP;
	if (sdc_starts_with(head, "MZ") || sdc_starts_with(head, "\xcf\xfa\xed\xfe"))
		return SDC_FORMAT_FOREIGN;
	return sdc_ptx_begins(head) ? SDC_FORMAT_PTX : SDC_FORMAT_UNKNOWN;
}

static int add_problem(
	const struct sdc_code_input *input, struct sdc_code *code, const char *problem)
{
	return sdc_module_add(code, input, SDC_LINKED, problem) ? 0 : ENOMEM;
}

/* NULL if it is absent or empty. */
static const struct Elf64_Shdr *find_section(struct sdc_elf *elf, const char *wanted)
{
	for (size_t i = 1; i < elf->section_count; i++) {
		const char *name = sdc_elf_section_name(elf, i);

		if (name && strcmp(name, wanted) == 0 && elf->sections[i].sh_size > 0 &&
			elf->sections[i].sh_type != SHT_NOBITS)
			return &elf->sections[i];
	}
	return NULL;
}

int sdc_find_other_gpu_code(int fd, uint64_t size, const char **maker)
{
	struct sdc_elf elf;

	if (sdc_elf_open(&elf, fd, 0, size) == 0) {
		if (find_section(&elf, ".hip_fatbin"))
			*maker = "AMD (ROCm)";
		else if (find_section(&elf, "__CLANG_OFFLOAD_BUNDLE__sycl-spir64") ||
			find_section(&elf, "__CLANG_OFFLOAD_BUNDLE__sycl-spir64_gen"))
			*maker = "Intel (SYCL)";
	}
	return sdc_elf_close(&elf);
}

/* Whether the modules from number @first on, up to @end, have more than padding between them. */
static bool has_gap(const struct sdc_code *code, size_t first, uint64_t end)
{
	for (size_t m = code->count; m-- > first;) {
		const struct sdc_range *fatbin = &code->modules[m].fatbin;

		if (fatbin->size == 0)
			return false;
		if (end - (fatbin->start + fatbin->size) > SDC_MAX_PADDING)
			return true;
		end = fatbin->start;
	}
	return false;
}

/*
 * A run of zeros is either what thinning left, or a module that was erased. The file has a record
 * for each module, relocatable ones included, so counting tells which.
 */
static int check_none_erased(const struct sdc_code_input *input, struct sdc_elf *elf, size_t found,
	struct sdc_code *code)
{
	const struct Elf64_Shdr *records = find_section(elf, ".nvFatBinSegment");
	const struct Elf64_Shdr *other = find_section(elf, "__nv_relfatbin");
	struct sdc_code relocatable = { 0 };
	int error = 0;

	if (other && find_section(elf, ".nv_fatbin") &&
		sdc_elf_contains(elf, other->sh_offset, other->sh_size))
		error = sdc_fatbin_read(input, elf->base + other->sh_offset,
			elf->base + other->sh_offset + other->sh_size, SDC_LINKED, &relocatable);
	found += relocatable.count;
	sdc_code_free(&relocatable);
	if (!error && records && records->sh_size / MODULE_RECORD > found)
		return add_problem(input, code, "one of its modules was overwritten with zeros");
	return error;
}

static int read_linked(const struct sdc_code_input *input, struct sdc_elf *elf, uint64_t start,
	uint64_t end, struct sdc_code *code)
{
	size_t first = code->count;
	int error = sdc_fatbin_read(input, start, end, SDC_LINKED, code);

	if (!error && has_gap(code, first, end))
		error = check_none_erased(input, elf, code->count - first, code);
	return error;
}

static int read_sections(
	const struct sdc_code_input *input, struct sdc_elf *elf, struct sdc_code *code)
{
	/* After the device link, the relocatable code is still there but is never loaded. */
	const char *linked = find_section(elf, ".nv_fatbin") ? ".nv_fatbin" : "__nv_relfatbin";
	int error = 0;

	if (elf->header.e_shoff == 0)
		return sdc_fatbin_find(input, elf->base, elf->base + elf->size, SDC_LINKED, code);
	if (elf->section_count < 2)
		return add_problem(input, code, "its section table is cut off or damaged");
	if (find_section(elf, ".nvFatBinSegment") && !find_section(elf, linked))
		return add_problem(
			input, code, "it registers device code, but has no section of it");
	for (size_t i = 1; !error && i < elf->section_count; i++) {
		const struct Elf64_Shdr *section = &elf->sections[i];
		const char *name = sdc_elf_section_name(elf, i);
		uint64_t start = elf->base + section->sh_offset, end = start + section->sh_size;

		if (name && (section->sh_type == SHT_NOBITS || section->sh_type == SHT_NULL))
			continue;
		if (!name || !sdc_elf_contains(elf, section->sh_offset, section->sh_size))
			return add_problem(input, code, "a section is cut off or damaged");
		if (strcmp(name, linked) == 0)
			error = read_linked(input, elf, start, end, code);
		else if ((section->sh_flags & (SHF_ALLOC | SHF_EXECINSTR)) == SHF_ALLOC &&
			section->sh_type == SHT_PROGBITS && strcmp(name, "__nv_relfatbin") != 0)
			error = sdc_fatbin_find(input, start, end, SDC_EMBEDDED, code);
	}
	return error;
}

/* Reads the @size bytes at @base: the whole input, or else a member of an archive. */
static int read_elf(
	const struct sdc_code_input *input, uint64_t base, uint64_t size, struct sdc_code *code)
{
	struct sdc_elf elf;
	int error = sdc_elf_open(&elf, input->fd, base, size), failure;

	if (!error)
		error = read_sections(input, &elf, code);
	else if (error == ENOEXEC && base > 0)
		error = 0; /* an archive may hold any kind of file */
	else
		error = add_problem(input, code, "its ELF header is cut short or damaged");
	failure = sdc_elf_close(&elf);
	return failure ? failure : error;
}

/* A name that starts with a slash is a special member, or an offset into the table of long names.
 */
static bool is_valid_header(const struct ar_header *header)
{
	static const char special[][sizeof(header->name) + 1] = { "/               ",
		"//              ", "/SYM64/         " };
	bool valid = header->name[0] != '/' || (header->name[1] >= '0' && header->name[1] <= '9');

	for (size_t i = 0; i < ARRAY_LEN(special); i++)
		valid |= memcmp(header->name, special[i], sizeof(header->name)) == 0;
	return valid && memcmp(header->end, "`\n", sizeof(header->end)) == 0;
}

static int read_archive(const struct sdc_code_input *input, struct sdc_code *code)
{
	uint64_t end = strlen(AR_MAGIC); /* of the last member read */
	struct ar_header header;
	int error = 0;

	while (!error && end + end % 2 + sizeof(header) <= input->size) {
		/* Members are padded to an even size. */
		uint64_t at = end + end % 2, start = at + sizeof(header), size;

		error = sdc_os_read_at(input->fd, &header, sizeof(header), at);
		if (error || !is_valid_header(&header))
			break;
		size = strtoull(header.size, NULL, 10);
		if (size > input->size - start)
			break;
		error = read_elf(input, start, size, code);
		end = start + size;
	}
	if (!error && input->size - end > 1)
		return add_problem(input, code, "the archive is cut short or damaged");
	return error;
}

/*
 * A lone cubin or PTX file has no fatbin header to name its target, so it is read in full at any
 * depth.
 */
static int read_bare(const struct sdc_code_input *input, bool ptx, struct sdc_code *code)
{
	struct sdc_module *module = sdc_module_add(code, input, SDC_BARE, NULL);
	struct sdc_image *image = module ? sdc_image_add(module) : NULL;
	int error;

	if (!image)
		return ENOMEM;
	image->target.ptx = ptx;
	image->entry.size = image->stored = image->size = image->part.size = input->size;
	error = sdc_images_read(input, code, code->count - 1, false);
	if (image->target.capability == 0)
		module->image_count = 0;
	return error;
}

static const char *describe_unknown(const struct sdc_code_input *input)
{
	char start[16];

	if (sdc_is_split_name(input->name))
		return "it is " SDC_SPLIT_PART;
	if (sdc_os_read_at(input->fd, start, sizeof(start), 0) == 0 &&
		sdc_sniff_http(start, sizeof(start)))
		return "it is " SDC_SAVED_HTTP;
	return input->size ? "it is no ELF file, fatbin, cubin or PTX" : "it is empty";
}

static int read_headers(const struct sdc_code_input *input, struct sdc_code *code)
{
	switch (sdc_format_of(input->fd, input->size)) {
	case SDC_FORMAT_ELF:
		return read_elf(input, 0, input->size, code);
	case SDC_FORMAT_ARCHIVE:
		return read_archive(input, code);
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
		return add_problem(input, code, describe_unknown(input));
	}
}

enum sidecar_status sdc_code_read(
	const struct sdc_code_input *input, struct sdc_code *code, struct sdc_report *report)
{
	size_t first = code->count;
	bool only_embedded = true;
	int error = read_headers(input, code);

	if (!error && input->depth != SDC_READ_TARGETS)
		error = sdc_images_read(input, code, first, false);
	for (size_t i = first; i < code->count; i++) {
		code->modules[i].number = i - first + 1;
		if (code->modules[i].origin != SDC_EMBEDDED &&
			!sdc_module_is_empty(&code->modules[i]))
			only_embedded = false;
	}
	if (!error &&
		(input->depth == SDC_READ_ALL ||
			(input->depth == SDC_READ_KERNELS && only_embedded)))
		error = sdc_images_read(input, code, first, true);
	return error ? sdc_fail_errno(report, error, input->name, "read its device code")
		     : SIDECAR_OK;
}
