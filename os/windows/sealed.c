/*
 * A sealed copy is a temporary file that nobody else can open. Windows keeps it in memory while
 * there is room, and deletes it when its last handle is closed.
 */
#include <inttypes.h>

#include "os/windows/system.h"

int sdc_os_sealed_create(const char *name, uint64_t size, bool program, int *fd)
{
	char path[SDC_PATH_MAX];
	uint64_t unique = 0;
	int error = program ? ENOTSUP : sdc_os_random(&unique, sizeof(unique));

	(void)name;
	*fd = -1;
	if (snprintf(path, sizeof(path), "%s/sidecar-%016" PRIx64 ".tmp", sdc_os_temporary_folder(),
		    unique) >= SDC_PATH_MAX)
		error = ENAMETOOLONG;
	if (!error)
		error = sdc_open_handle(SDC_WORKING_FOLDER, path, GENERIC_READ | GENERIC_WRITE, 0,
			CREATE_NEW, FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE, fd);
	if (!error)
		error = sdc_os_resize(*fd, size);
	if (error)
		sdc_os_close(fd);
	return error;
}

/* It has had its space since it was created. */
bool sdc_os_sealed_reserve(int fd, uint64_t size)
{
	(void)fd, (void)size;
	return true;
}

/* A file has no huge pages here. */
unsigned char *sdc_os_sealed_map(int fd, uint64_t size)
{
	(void)fd, (void)size;
	return NULL;
}

bool sdc_os_sealed_add_huge_page(int fd, unsigned char *map, uint64_t offset)
{
	(void)fd, (void)map, (void)offset;
	return false;
}

void sdc_os_sealed_unmap(unsigned char *map, uint64_t size)
{
	(void)map, (void)size;
}

/* Writing has moved the position, and a child process may read from there. */
int sdc_os_sealed_finish(int fd)
{
	return sdc_error_unless(
		SetFilePointerEx(sdc_handle(fd), (LARGE_INTEGER){ 0 }, NULL, FILE_BEGIN));
}
