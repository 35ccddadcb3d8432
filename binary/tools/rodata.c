#include "binary/tools/rodata.h"

#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "common/util.h"

#define WINDOW_SIZE (256 * KIB)

struct rodata_search {
	const char *prefix;
	sdc_rodata_visitor *visit;
	void *context;
	char *window; /* WINDOW_SIZE bytes, and then enough to finish a match that starts in them */
	bool stopped;
};

static void search_window(struct rodata_search *search, size_t size)
{
	const size_t length = strlen(search->prefix);
	const char *end = search->window + size;

	for (const char *at = search->window; !search->stopped; at++) {
		char text[SDC_RODATA_MATCH_SIZE] = "";

		at = memmem(at, (size_t)(end - at), search->prefix, length);
		if (!at || at >= search->window + WINDOW_SIZE)
			return;
		memcpy(text, at, MIN((size_t)(end - at), sizeof(text) - 1));
		search->stopped = !search->visit(search->context, text);
	}
}

static void search_section(
	struct sdc_elf *elf, const struct Elf64_Shdr *section, struct rodata_search *search)
{
	for (uint64_t at = 0; !search->stopped && at < section->sh_size; at += WINDOW_SIZE) {
		size_t size = MIN(section->sh_size - at, WINDOW_SIZE + SDC_RODATA_MATCH_SIZE);

		if (sdc_elf_read(elf, section->sh_offset + at, search->window, size) != 0)
			return;
		search_window(search, size);
	}
}

int sdc_rodata_search(
	int fd, uint64_t size, const char *prefix, sdc_rodata_visitor *visit, void *context)
{
	struct rodata_search search = { prefix, visit, context,
		.window = malloc(WINDOW_SIZE + SDC_RODATA_MATCH_SIZE) };
	struct sdc_elf elf;

	if (!search.window)
		return ENOMEM;
	sdc_elf_open(&elf, fd, 0, size);
	for (size_t i = 1; i < elf.section_count; i++) {
		const char *name = sdc_elf_section_name(&elf, i);

		if (name && strcmp(name, ".rodata") == 0) {
			search_section(&elf, &elf.sections[i], &search);
			break;
		}
	}
	free(search.window);
	return sdc_elf_close(&elf);
}
