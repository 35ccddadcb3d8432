/* Sealed memory files. */
#include "os/linux/sealed.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/file.h"

#define SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL)

/* From Linux 6.3. Earlier kernels refuse both with EINVAL. */
#ifndef MFD_NOEXEC_SEAL
#define MFD_NOEXEC_SEAL 0x8U
#define MFD_EXEC 0x10U
#endif

int sdc_sealed_create(const char *name, uint64_t size, bool program, int *fd)
{
	const unsigned flags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
	char label[128];
	int error;

	*fd = -1;
	/* `ulimit -f` holds for memory files too. */
	if (!sdc_size_is_allowed(size))
		return EFBIG;
	snprintf(label, sizeof(label), "sidecar:%.100s", sdc_base_name(name));
	*fd = memfd_create(label, flags | (program ? MFD_EXEC : MFD_NOEXEC_SEAL));
	if (*fd < 0 && errno == EINVAL)
		*fd = memfd_create(label, flags);
	if (*fd < 0)
		return errno;
	error = sdc_move_high(fd);
	if (!error && ftruncate(*fd, (off_t)size) != 0) {
		error = errno;
		sdc_close(fd);
	}
	return error;
}

bool sdc_sealed_reserve(int fd, uint64_t size)
{
	return fallocate(fd, 0, 0, (off_t)size) == 0;
}

int sdc_sealed_finish(int fd)
{
	return fcntl(fd, F_ADD_SEALS, SEALS) == 0 ? 0 : errno;
}

int sdc_sealed_make(const char *name, const void *bytes, size_t size, bool program, int *fd)
{
	int error = sdc_sealed_create(name, size, program, fd);

	if (!error)
		error = sdc_write_at(*fd, bytes, size, 0);
	if (!error)
		error = sdc_sealed_finish(*fd);
	if (error)
		sdc_close(fd);
	return error;
}

bool sdc_is_sealed(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & SEALS) == SEALS;
}

int sdc_sealed_map(int fd, uint64_t size, const void **bytes)
{
	/* Zeroed pages lie under the file's, in case it ends exactly at a page's end. */
	void *place = mmap(NULL, size + 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (place == MAP_FAILED)
		return errno;
	if (size > 0 &&
		mmap(place, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED) {
		int error = errno;

		munmap(place, size + 1);
		return error;
	}
	*bytes = place;
	return 0;
}
