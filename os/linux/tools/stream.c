/* Files as the C library's streams. */
#include "os/os.h"

int sdc_os_create_stream(const char *path, FILE **stream)
{
	*stream = fopen(path, "we");
	return *stream ? 0 : errno;
}
