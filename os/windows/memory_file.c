#include <inttypes.h>

#include "os/windows/system.h"

/* Windows keeps it in memory while there is room, and deletes it when its last handle is closed. */
int sdc_os_memory_file(const char *label, const void *bytes, size_t size, bool program, int *fd)
{
	char path[SDC_PATH_MAX];
	uint64_t unique = 0;
	int error = program ? ENOTSUP : sdc_os_random(&unique, sizeof(unique));

	*fd = -1;
	if (snprintf(path, sizeof(path), "%s/sidecar-%s-%016" PRIx64 ".tmp",
		    sdc_os_temporary_folder(), label, unique) >= SDC_PATH_MAX)
		error = ENAMETOOLONG;
	if (!error)
		error = sdc_open_handle(SDC_WORKING_FOLDER, path, GENERIC_READ | GENERIC_WRITE, 0,
			CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, fd);
	if (!error)
		error = sdc_os_write_at(*fd, bytes, size, 0);
	/* Writing has moved the position, and a child process may read from there. */
	if (!error)
		error = sdc_error_unless(
			SetFilePointerEx(sdc_handle(*fd), (LARGE_INTEGER){ 0 }, NULL, FILE_BEGIN));
	if (error)
		sdc_os_close(fd);
	return error;
}
