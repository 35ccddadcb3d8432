/* Files as the C library's streams. */
#include "os/windows/system.h"

/* With "N", child processes do not inherit it. */
int sdc_os_create_stream(const char *path, FILE **stream)
{
	wchar_t wide[SDC_WIDE_PATH_MAX];
	int error = sdc_wide_path(SDC_WORKING_FOLDER, path, wide);

	*stream = error ? NULL : _wfopen(wide, L"wbN");
	return error || *stream ? error : errno;
}
