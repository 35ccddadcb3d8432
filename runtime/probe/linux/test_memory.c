/* The memory that a test function is given: the size of its argument, and its result buffer. */
#include <string.h>
#include <sys/mman.h>

#include <sidecar_test.h>

#include "binary/elf.h"
#include "common/linker/linux/linker.h"
#include "runtime/probe/probe.h"

#define GUARD_SIZE 65536

struct size_query {
	const void *function;
	uint32_t size;
};

static int read_size_note(struct dl_phdr_info *library, size_t unused, void *context)
{
	struct size_query *query = context;

	(void)unused;
	if (!sdc_segments_have(library, query->function))
		return 0;
	for (size_t i = 0; i < library->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &library->dlpi_phdr[i];
		/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
		const unsigned char *bytes = (const void *)(library->dlpi_addr + segment->p_vaddr);
		const unsigned char *note = segment->p_type == PT_NOTE
			? sdc_find_note(bytes, segment->p_memsz, segment->p_align, "sidecar", 1,
				  sizeof(query->size))
			: NULL;

		if (note)
			memcpy(&query->size, note, sizeof(query->size));
	}
	return 1;
}

/* sidecar_test.h records the size in an ELF note. Without one, it is the first release's. */
uint32_t sdc_test_struct_size(const void *function)
{
	struct size_query query = { function, offsetof(struct sidecar_test, symbol) };

	dl_iterate_phdr(read_size_note, &query);
	return MIN(query.size, (uint32_t)sizeof(struct sidecar_test));
}

/* Every page will be written, and asking for all at once is quicker than a fault for each. */
void *sdc_guarded_buffer(size_t size)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
	char *place = mmap(NULL, size + 2 * (size_t)GUARD_SIZE, PROT_NONE, flags, -1, 0);

	if (place != MAP_FAILED)
		place = mmap(place + GUARD_SIZE, size, PROT_READ | PROT_WRITE,
			flags | MAP_FIXED | MAP_POPULATE, -1, 0);
	return place == MAP_FAILED ? NULL : place;
}
