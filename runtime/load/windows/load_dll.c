#include "runtime/load/windows/load_dll.h"

#include "common/file.h"
#include "registry/dlls.h"
#include "runtime/load/windows/load_error.h"

static enum sidecar_status refuse_other_copy(
	const struct sdc_held_dll *dll, void *other, struct sdc_report *report)
{
	char path[SDC_PATH_MAX] = "another copy";
	const char *fix = "make the host use the package's copy, or declare the host's with "
			  "SIDECAR_NEEDS instead of bundling one";

	sdc_linker_path(other, path);
	if (sdc_os_is_file_at(dll->fd, path))
		return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, dll->name,
			"an earlier file at %.400s is still loaded, and would be used in its "
			"place" SDC_FIX "restart the process",
			path);
	if (sdc_dll_kind(sdc_base_name(dll->name)) == SDC_DLL_MSVC_RUNTIME)
		fix = "ship the Visual C++ runtime with the host, not in the package";
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, dll->name,
		"%.400s was loaded first and would be used in its place" SDC_FIX "%s", path, fix);
}

/* Closes @found, which may be NULL. */
static enum sidecar_status check_identity(
	const struct sdc_held_dll *dll, void *found, struct sdc_report *report)
{
	const enum sidecar_status status = !found || sdc_linker_is_file(found, dll->fd)
		? SIDECAR_OK
		: refuse_other_copy(dll, found, report);

	sdc_linker_close(found);
	return status;
}

enum sidecar_status sdc_dll_check_name(const struct sdc_held_dll *dll, struct sdc_report *report)
{
	const char *name = sdc_base_name(dll->name);
	enum sidecar_status status;

	if (sdc_linker_is_redirected(name, dll->fd))
		return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, dll->name,
			"the program's manifest or .local file redirects that name, so another "
			"file "
			"would be loaded" SDC_FIX "remove the redirection, or rename the DLL");
	status = check_identity(dll, sdc_linker_open_loaded_at(dll->fd), report);
	if (status == SIDECAR_OK && dll->found_by_name)
		status = check_identity(dll, sdc_linker_open_loaded(name), report);
	return status;
}

enum sidecar_status sdc_dll_load(
	const struct sdc_held_dll *dll, void **library, struct sdc_report *report)
{
	enum sidecar_status status = sdc_dll_check_name(dll, report);
	DWORD code;

	*library = NULL;
	if (status == SIDECAR_OK)
		status = sdc_load_check_imports(dll->name, dll->fd, report);
	if (status != SIDECAR_OK)
		return status;
	*library = sdc_linker_load_held(dll->fd, &code);
	if (!*library)
		return sdc_load_refuse(dll->name, dll->fd, code, report);
	/* Another thread may have loaded a DLL of that name meanwhile. */
	status = sdc_linker_is_file(*library, dll->fd) ? sdc_dll_check_name(dll, report)
						       : refuse_other_copy(dll, *library, report);
	if (status != SIDECAR_OK) {
		sdc_linker_close(*library);
		*library = NULL;
	}
	return status;
}

enum sidecar_status sdc_dll_load_external(const char *user, const char *name, const char *path,
	void **library, struct sdc_report *report)
{
	DWORD code = ERROR_MOD_NOT_FOUND;

	*library = sdc_linker_open_loaded(name);
	/* Loaded as a DLL, a program would have none of its own imports. */
	if (!*library && sdc_is_program_name(name))
		return sdc_fail(report, SIDECAR_PROBE_UNAVAILABLE, user,
			"imports from the program %s, which this process is not" SDC_FIX
			"open it from that host with SIDECAR_SELF_PROBE, or name the host with "
			"--probe",
			name);
	if (!*library && path[0])
		*library = sdc_linker_load_outside(path, &code);
	if (!*library)
		return sdc_load_refuse_external(user, name, path, code, report);
	sdc_linker_keep(*library);
	sdc_linker_close(*library);
	return SIDECAR_OK;
}
