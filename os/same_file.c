/* Whether two names or descriptors lead to one file, on every system. */
#include "os/os.h"

bool sdc_os_is_file_at(int fd, const char *path)
{
	struct sdc_file_info opened, named;

	return sdc_os_open_info(fd, &opened) == 0 &&
		sdc_os_info(SDC_WORKING_FOLDER, path, &named) == 0 &&
		sdc_file_id_equal(opened.id, named.id);
}

bool sdc_os_is_same_file(const char *first, const char *second)
{
	struct sdc_file_info a, b;

	return sdc_os_info(SDC_WORKING_FOLDER, first, &a) == 0 &&
		sdc_os_info(SDC_WORKING_FOLDER, second, &b) == 0 && sdc_file_id_equal(a.id, b.id);
}
