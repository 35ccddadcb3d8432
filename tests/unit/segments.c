/* Finding the library that has an address. */
#include <link.h>

#include "common/linker/linux/linker.h"
#include "tests/unit/unit.h"

/* glibc 2.28's dynamic linker has a gap of 2 MiB, into which small libraries are then loaded. */
TEST(a_gap_between_segments_is_no_part_of_a_library)
{
	static const char memory[400];
	const Elf64_Phdr segments[] = {
		{ .p_type = PT_LOAD, .p_vaddr = 10, .p_memsz = 90 },
		{ .p_type = PT_NOTE, .p_vaddr = 150, .p_memsz = 100 },
		{ .p_type = PT_LOAD, .p_vaddr = 300, .p_memsz = 50 },
	};
	const struct dl_phdr_info library = {
		.dlpi_addr = (uintptr_t)memory, .dlpi_phdr = segments, .dlpi_phnum = 3
	};

	for (size_t at = 0; at < sizeof(memory); at++)
		assert_int_equal(sdc_segments_have(&library, memory + at),
			(at >= 10 && at < 100) || (at >= 300 && at < 350));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_gap_between_segments_is_no_part_of_a_library),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
