#include "registry/read/sections.h"

#include <stdlib.h>

#include "common/text.h"

int sdc_registry_sections_add(struct sdc_registry_sections *sections,
	struct sdc_registry_section section, int fd, uint64_t offset)
{
	struct sdc_registry_section *items;

	/* Labels are smaller than records, and each registry has at least two of those. */
	if (section.size > SDC_MAX_SECTION_SIZE ||
		sections->total + section.size > 2 * SDC_MAX_SECTION_SIZE)
		return EFBIG;
	items = sdc_grow(sections->items, sections->count, sizeof(*items));
	if (!items)
		return ENOMEM;
	sections->items = items;
	section.bytes = malloc(section.size + 1);
	if (!section.bytes)
		return ENOMEM;
	items[sections->count++] = section;
	sections->total += section.size;
	return sdc_os_read_at(fd, section.bytes, section.size, offset);
}
