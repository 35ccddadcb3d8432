#include "verify/diff/parts.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/cuda/code.h"
#include "binary/elf.h"
#include "binary/pe.h"
#include "common/text.h"

/*
 * Hashes @part's bytes at @offset in @fd and appends it. An @offset of UINT64_MAX means that it has
 * no bytes in the file, like .bss. Returns 0 or an errno value.
 */
static int add_part(
	struct sdc_parts *parts, struct sdc_part part, const char *name, int fd, uint64_t offset)
{
	struct sdc_part *items = sdc_grow(parts->items, parts->count, sizeof(*items));
	struct sdc_sha256 hash;
	int error;

	if (!items)
		return ENOMEM;
	parts->items = items;
	sdc_sha256_start(&hash);
	error = offset == UINT64_MAX ? 0 : sdc_sha256_add_file(&hash, fd, offset, part.size);
	part.digest = sdc_sha256_end(&hash);
	part.name = strndup(name, 1024);
	part.index = parts->count;
	part.merged_count = 1;
	if (!part.name)
		return ENOMEM;
	items[parts->count++] = part;
	return error;
}

static int read_elf_sections(int fd, uint64_t size, struct sdc_parts *parts)
{
	uint64_t bytes_left = size; /* sections do not overlap, so together they fit the file */
	struct sdc_elf elf;
	int error = 0;

	parts->has_sections = sdc_elf_open(&elf, fd, 0, size) == 0 && elf.section_count > 1;
	for (size_t i = 1; !error && i < elf.section_count; i++) {
		const struct Elf64_Shdr header = elf.sections[i];
		const char *name = sdc_elf_section_name(&elf, i);
		bool stored = name && header.sh_type != SHT_NOBITS;

		if (!name ||
			(stored &&
				(header.sh_size > bytes_left ||
					header.sh_offset > size - header.sh_size))) {
			parts->has_sections = false;
			break;
		}
		bytes_left -= stored ? header.sh_size : 0;
		error = add_part(parts, (struct sdc_part){ .size = header.sh_size }, name, fd,
			stored ? header.sh_offset : UINT64_MAX);
	}
	if (sdc_elf_close(&elf))
		error = elf.failure;
	return error;
}

/* The signature and the time of linking are outside the sections, but are listed with them. */
static int add_pe_parts(struct sdc_pe *pe, struct sdc_parts *parts)
{
	const struct sdc_pe_directory *signature = &pe->directories[SDC_PE_SIGNATURE];
	int error = add_part(parts, (struct sdc_part){ .size = sizeof(pe->timestamp) },
		"(timestamp)", pe->fd, pe->timestamp_offset);

	if (!error && sdc_pe_is_signed(pe))
		error = add_part(parts, (struct sdc_part){ .size = signature->size }, "(signature)",
			pe->fd, signature->address);
	for (size_t i = 0; !error && i < pe->section_count; i++) {
		const struct sdc_pe_section *section = &pe->sections[i];

		error = add_part(parts,
			(struct sdc_part){
				.size = section->stored ? section->stored : section->size },
			section->name, pe->fd, section->stored ? section->offset : UINT64_MAX);
	}
	return error;
}

static int read_sections(int fd, uint64_t size, struct sdc_parts *parts)
{
	struct sdc_pe pe;
	int error = sdc_pe_open(&pe, fd, size);

	parts->has_sections = !error;
	if (!error)
		error = add_pe_parts(&pe, parts);
	else if (error == ENOEXEC)
		error = read_elf_sections(fd, size, parts);
	sdc_pe_close(&pe);
	return error == EBADMSG ? 0 : error;
}

static int add_targets(
	int fd, const struct sdc_code *code, struct sdc_parts *parts, const char **problem)
{
	int error = 0;

	for (size_t i = 0; i < code->count; i++) {
		const struct sdc_module *module = &code->modules[i];

		if (module->problem)
			*problem = module->problem;
		for (size_t n = 0; !error && !*problem && n < module->image_count; n++) {
			const struct sdc_image *image = &module->images[n];

			error = add_part(parts,
				(struct sdc_part){ .is_target = true, .size = image->stored },
				sdc_target_name(image->target).text, fd, image->offset);
		}
	}
	parts->has_targets = !*problem;
	return error;
}

static int compare_names(const struct sdc_part *a, const struct sdc_part *b)
{
	return a->is_target != b->is_target ? a->is_target - b->is_target
					    : strcmp(a->name, b->name);
}

static int compare_parts(const void *first, const void *second)
{
	const struct sdc_part *a = first, *b = second;
	int order = compare_names(a, b);

	return order ? order : (a->index > b->index) - (a->index < b->index);
}

static void sort_and_merge(struct sdc_parts *parts)
{
	size_t kept = 0;

	if (parts->count)
		qsort(parts->items, parts->count, sizeof(*parts->items), compare_parts);
	for (size_t i = 0; i < parts->count; i++) {
		struct sdc_part *part = &parts->items[i], *last = &parts->items[kept - (kept > 0)];
		struct sdc_digest both[] = { last->digest, part->digest };

		if (kept == 0 || compare_names(last, part) != 0) {
			parts->items[kept++] = *part;
			continue;
		}
		last->digest = sdc_sha256_of(both, sizeof(both));
		last->size += part->size;
		last->merged_count++;
		free(part->name);
	}
	parts->count = kept;
}

enum sidecar_status sdc_parts_read(int fd, uint64_t size, const char *archive, const char *member,
	struct sdc_parts *parts, struct sdc_report *report)
{
	struct sdc_code_input input = {
		.name = member, .fd = fd, .size = size, .depth = SDC_READ_TARGETS
	};
	struct sdc_code code = { 0 };
	enum sidecar_status status = sdc_code_read(&input, &code, report);
	const char *problem = NULL;
	int error = read_sections(fd, size, parts);

	if (!error && status == SIDECAR_OK)
		error = add_targets(fd, &code, parts, &problem);
	sort_and_merge(parts);
	if (error) {
		parts->has_sections = parts->has_targets = false;
		status = sdc_fail_errno(report, error, member, "read its parts");
	} else if (!parts->has_sections) {
		sdc_warn(report, SIDECAR_UNREADABLE_INPUT, archive,
			"%.300s has no section table or a damaged one, so its sections are not "
			"compared" SDC_FIX "look at it with objdump",
			member);
	} else if (problem) {
		sdc_warn(report, SIDECAR_UNREADABLE_INPUT, archive,
			"the device code of %.300s cannot all be read (%s), so its targets are not "
			"compared" SDC_FIX "look at it with `sidecar inspect`",
			member, problem);
	}
	sdc_code_free(&code);
	return status;
}

struct part_size_text {
	char text[64];
};

static struct part_size_text format_size(const struct sdc_part *part)
{
	struct part_size_text result;

	if (part->is_target)
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " bytes in %zu module%s",
			part->size, part->merged_count, part->merged_count == 1 ? "" : "s");
	else
		snprintf(result.text, sizeof(result.text), "%" PRIu64 " bytes", part->size);
	return result;
}

void sdc_parts_compare(const struct sdc_parts *a, const struct sdc_parts *b, const char *member,
	const struct sdc_diff_request *request)
{
	for (size_t i = 0, n = 0; i < a->count || n < b->count;) {
		int order = i == a->count ? 1
			: n == b->count   ? -1
					  : compare_names(&a->items[i], &b->items[n]);
		const struct sdc_part *part = order <= 0 ? &a->items[i++] : &b->items[n++];
		const struct sdc_part *other = order == 0 ? &b->items[n++] : NULL;
		char detail[160];

		if (part->is_target ? !a->has_targets || !b->has_targets
				    : !a->has_sections || !b->has_sections)
			continue;
		if (other && part->size == other->size &&
			sdc_digest_equal(&part->digest, &other->digest))
			continue;
		snprintf(detail, sizeof(detail), "%s%s%s", format_size(part).text,
			other ? " -> " : "", other ? format_size(other).text : "");
		request->listener(request->context,
			&(struct sdc_difference){
				.kind = other       ? "changed"
					: order < 0 ? "removed"
						    : "added",
				.member = member,
				.detail = detail,
				.part_kind = part->is_target ? "target" : "section",
				.part = part->name,
			});
	}
}

void sdc_parts_free(struct sdc_parts *parts)
{
	if (!parts)
		return;
	for (size_t i = 0; i < parts->count; i++)
		free(parts->items[i].name);
	free(parts->items);
	free(parts);
}
