/* Sealed copies are memfd files. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/os.h"

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL)

/* From Linux 6.3. Earlier kernels refuse both with EINVAL. */
#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 0x8U
#define MFD_EXEC 0x10U
#endif

/* From Linux 5.14 and 6.1. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif
#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

#define SMALL_PAGE 4096

int sdc_os_sealed_create(const char *name, uint64_t size, bool program, int *fd)
{
	const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	const char *slash = strrchr(name, '/');
	char label[128];
	int error;

	*fd = -1;
	/* `ulimit -f` holds for memory files too. */
	if (!sdc_os_size_is_allowed(size))
		return EFBIG;
	snprintf(label, sizeof(label), "sidecar:%.100s", slash ? slash + 1 : name);
	*fd = memfd_create(label, flags | (program ? MFD_EXEC : MFD_NOEXEC_SEAL));
	if (*fd < 0 && errno == EINVAL)
		*fd = memfd_create(label, flags);
	if (*fd < 0)
		return errno;
	error = sdc_os_move_high(fd);
	if (!error && ftruncate(*fd, (off_t)size) != 0) {
		error = errno;
		sdc_os_close(fd);
	}
	return error;
}

bool sdc_os_sealed_reserve(int fd, uint64_t size)
{
	return fallocate(fd, 0, 0, (off_t)size) == 0;
}

static size_t whole_pages(uint64_t size)
{
	return size - size % SDC_HUGE_PAGE;
}

unsigned char *sdc_os_sealed_map(int fd, uint64_t size)
{
	const size_t length = whole_pages(size);
	unsigned char *room, *map;

	/* If the file could shrink, touching the mapping could raise SIGBUS. */
	if (length == 0 || sysconf(_SC_PAGESIZE) != SMALL_PAGE ||
		fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK) != 0)
		return NULL;
	room = mmap(NULL, length + SDC_HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (room == MAP_FAILED)
		return NULL;
	/* Keep only the part that is aligned to a huge page. */
	map = room + SDC_HUGE_PAGE - (uintptr_t)room % SDC_HUGE_PAGE;
	munmap(room, (size_t)(map - room));
	munmap(map + length, (size_t)(room + SDC_HUGE_PAGE - map));
	if (mmap(map, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) == map &&
		madvise(map, length, MADV_DONTFORK) == 0)
		return map;
	munmap(map, length);
	return NULL;
}

/*
 * MADV_COLLAPSE works without privileges, and even if huge pages are off for shared memory, which
 * is the usual setting. It refuses a range that has no page at all.
 */
bool sdc_os_sealed_add_huge_page(int fd, unsigned char *map, uint64_t offset)
{
	return fallocate(fd, 0, (off_t)offset, SMALL_PAGE) == 0 &&
		madvise(map + offset, SDC_HUGE_PAGE, MADV_COLLAPSE) == 0 &&
		madvise(map + offset, SDC_HUGE_PAGE, MADV_POPULATE_WRITE) == 0;
}

void sdc_os_sealed_unmap(unsigned char *map, uint64_t size)
{
	if (map)
		munmap(map, whole_pages(size));
}

int sdc_os_sealed_finish(int fd)
{
	return fcntl(fd, F_ADD_SEALS, SEALS) == 0 ? 0 : errno;
}

bool sdc_os_is_sealed(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & SEALS) == SEALS;
}
