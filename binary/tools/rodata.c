#include "binary/tools/rodata.h"

#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "binary/pe.h"
#include "common/util.h"

#define WINDOW_SIZE (256 * KIB)

struct rodata_search {
	const char *prefix;
	size_t length;
	sdc_rodata_visitor *visit;
	void *context;
	char *window; /* WINDOW_SIZE bytes, and then enough to finish a match that starts in them */
	bool stopped;
};

static void search_window(struct rodata_search *search, size_t size)
{
	const char *end = search->window + size;

	for (const char *at = search->window; !search->stopped; at++) {
		char text[SDC_RODATA_MATCH_SIZE] = "";

		at = memmem(at, (size_t)(end - at), search->prefix, search->length);
		if (!at || at >= search->window + WINDOW_SIZE)
			return;
		memcpy(text, at, MIN((size_t)(end - at), sizeof(text) - 1));
		search->stopped = !search->visit(search->context, text);
	}
}

/* A section's place in the file. Its size is 0 if there is none. */
struct constants {
	uint64_t offset, size;
};

static int find_in_elf(int fd, uint64_t size, struct constants *found)
{
	struct sdc_elf elf;

	sdc_elf_open(&elf, fd, 0, size);
	for (size_t i = 1; i < elf.section_count && found->size == 0; i++) {
		const struct Elf64_Shdr *section = &elf.sections[i];
		const char *name = sdc_elf_section_name(&elf, i);

		if (name && strcmp(name, ".rodata") == 0 &&
			sdc_elf_contains(&elf, section->sh_offset, section->sh_size))
			*found = (struct constants){ section->sh_offset, section->sh_size };
	}
	return sdc_elf_close(&elf);
}

static int find_in_pe(int fd, uint64_t size, struct constants *found)
{
	struct sdc_pe pe;
	const struct sdc_pe_section *section =
		sdc_pe_open(&pe, fd, size) == 0 ? sdc_pe_section(&pe, ".rdata") : NULL;

	if (section)
		*found = (struct constants){ section->offset, section->stored };
	return sdc_pe_close(&pe);
}

static int search_bytes(int fd, uint64_t size, const char *prefix, size_t length,
	sdc_rodata_visitor *visit, void *context)
{
	struct rodata_search search = { prefix, length, visit, context,
		.window = malloc(WINDOW_SIZE + SDC_RODATA_MATCH_SIZE) };
	struct constants section = { 0 };
	int error = search.window ? find_in_elf(fd, size, &section) : ENOMEM;

	if (!error && section.size == 0)
		error = find_in_pe(fd, size, &section);
	for (uint64_t at = 0; !error && !search.stopped && at < section.size; at += WINDOW_SIZE) {
		size_t count = MIN(section.size - at, WINDOW_SIZE + SDC_RODATA_MATCH_SIZE);

		error = sdc_os_read_at(fd, search.window, count, section.offset + at);
		if (!error)
			search_window(&search, count);
	}
	free(search.window);
	return error;
}

int sdc_rodata_search(
	int fd, uint64_t size, const char *prefix, sdc_rodata_visitor *visit, void *context)
{
	return search_bytes(fd, size, prefix, strlen(prefix), visit, context);
}

static bool note_match(void *found, const char text[SDC_RODATA_MATCH_SIZE])
{
	(void)text;
	*(bool *)found = true;
	return false;
}

int sdc_rodata_has_string(int fd, uint64_t size, const char *text, size_t width, bool *found)
{
	const size_t length = (strlen(text) + 1) * width;
	char bytes[SDC_RODATA_MATCH_SIZE] = "";

	if (length > sizeof(bytes))
		return 0;
	for (size_t i = 0; text[i]; i++)
		bytes[i * width] = text[i];
	return search_bytes(fd, size, bytes, length, note_match, found);
}
