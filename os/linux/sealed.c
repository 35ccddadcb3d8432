/*
 * Sealed copies are memfd files. Never fill one through a mapping: if another thread forks
 * meanwhile, it cannot be sealed.
 */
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

int sdc_os_sealed_finish(int fd)
{
	return fcntl(fd, F_ADD_SEALS, SEALS) == 0 ? 0 : errno;
}

int sdc_os_sealed_make(const char *name, const void *bytes, size_t size, bool program, int *fd)
{
	int error = sdc_os_sealed_create(name, size, program, fd);

	if (!error)
		error = sdc_os_write_at(*fd, bytes, size, 0);
	if (!error)
		error = sdc_os_sealed_finish(*fd);
	if (error)
		sdc_os_close(fd);
	return error;
}

bool sdc_os_is_sealed(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);

	return seals >= 0 && (seals & SEALS) == SEALS;
}
