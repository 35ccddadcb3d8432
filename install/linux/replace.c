/* The two folders are swapped in one step. */
#include "install/replace.h"

/* Flush the file system once: flushing each of 10,000 files would take a minute. */
enum sidecar_status sdc_replace_flush(const struct sdc_destination *destination)
{
	int error = sdc_os_flush_all(destination->temporary_fd);

	return error
		? sdc_fail_errno(destination->report, error, destination->temporary, "write to it")
		: SIDECAR_OK;
}

enum sidecar_status sdc_replace_package(const struct sdc_destination *destination)
{
	/* A rename is enough if the destination is missing or empty. */
	int error = sdc_os_rename(SDC_WORKING_FOLDER, destination->temporary, destination->path);

	if (error == ENOTEMPTY)
		error = sdc_os_exchange(destination->temporary, destination->path);
	if (error == ENOTSUP || error == EINVAL || error == EBUSY || error == EXDEV)
		return sdc_fail(destination->report, SIDECAR_IO_ERROR, destination->path,
			"cannot be replaced in one step, as on NFS, at a mount point or in "
			"an image's lower layer" SDC_FIX "install into a new folder");
	if (error)
		return sdc_fail_errno(destination->report, error, destination->path, "replace it");
	(void)sdc_os_flush(destination->parent_fd);
	return SIDECAR_OK;
}

/* A kill leaves either package in place. */
enum sidecar_status sdc_replace_recover(
	const struct sdc_destination *destination, char leftover[SDC_PATH_MAX])
{
	(void)destination;
	leftover[0] = '\0';
	return SIDECAR_OK;
}
