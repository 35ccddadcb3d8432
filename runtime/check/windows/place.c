/* A package's files are held open while it is in use, so nobody can change them. */
#include "runtime/check/place.h"

#include "os/windows/system.h"

const bool sdc_holds_files = true;
const char sdc_copy_nesting[] = SDC_COPY_TOP;

bool sdc_has_trusted_owner(const struct sdc_file_info *info)
{
	(void)info;
	return true;
}

enum sidecar_status sdc_path_check_protected(
	const char *path, size_t top, struct sdc_report *report)
{
	(void)path, (void)top, (void)report;
	return SIDECAR_OK;
}

enum sidecar_status sdc_store_find(
	const char *chosen, bool make, char store[SDC_PATH_MAX], struct sdc_report *report)
{
	wchar_t wide[SDC_PATH_MAX / 2];
	const DWORD length = GetEnvironmentVariableW(L"LOCALAPPDATA", wide, ARRAYSIZE(wide));
	char path[SDC_PATH_MAX];
	int error = 0;

	if (chosen)
		snprintf(path, sizeof(path), "%s", chosen);
	else if (length > 0 && length < ARRAYSIZE(wide) &&
		sdc_narrow(wide, path, SDC_PATH_MAX / 2) == 0)
		stpcpy(path + strlen(path), "/sidecar");
	else
		return sdc_fail(report, SIDECAR_IO_ERROR, NULL,
			"there is no store, since LOCALAPPDATA is not set" SDC_FIX
			"set it, or name a place with the store option");
	if (make)
		error = sdc_make_folders(path);
	if (!error)
		error = sdc_os_real_path(path, store);
	if (!error && strlen(store) > SDC_PATH_MAX / 2)
		error = ENAMETOOLONG;
	if (error == ENOENT && !make)
		return sdc_fail(report, SIDECAR_PACKAGE_MISSING, memcpy(store, path, sizeof(path)),
			"there is no such folder");
	return error ? sdc_fail_errno(report, error, path, "use it as the store") : SIDECAR_OK;
}
