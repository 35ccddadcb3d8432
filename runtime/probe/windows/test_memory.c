/* The memory that a test function is given: the size of its argument, and its result buffer. */
#include <sidecar_test.h>

#include "os/windows/system.h"
#include "runtime/probe/probe.h"

#define GUARD_SIZE ((size_t)65536)

/* The struct has had only one size on Windows. */
uint32_t sdc_test_struct_size(const void *function)
{
	(void)function;
	return sizeof(struct sidecar_test);
}

void *sdc_guarded_buffer(size_t size)
{
	char *place = VirtualAlloc(NULL, size + 2 * GUARD_SIZE, MEM_RESERVE, PAGE_NOACCESS);

	return place ? VirtualAlloc(place + GUARD_SIZE, size, MEM_COMMIT, PAGE_READWRITE) : NULL;
}
