/* What sealed copies have in common on every system. */
#include "os/os.h"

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
