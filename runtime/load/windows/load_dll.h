/*
 * Loads one DLL, in the probe or in the host, and says why if that fails. The libraries that it
 * imports must have been loaded first.
 */
#ifndef SDC_RUNTIME_LOAD_WINDOWS_LOAD_DLL_H
#define SDC_RUNTIME_LOAD_WINDOWS_LOAD_DLL_H

#include "common/report.h"
#include "runtime/load/windows/linker.h"

/* A file of the package that has been hashed, and that nobody can change while @fd is open. */
struct sdc_held_dll {
	const char *name; /* as the registry has it */
	int fd;
	bool found_by_name; /* other DLLs may ask for it by its base name, so that must lead to it
			     */
};

/* Fails if Windows would give another DLL in the place of @dll. It runs no code. */
enum sidecar_status sdc_dll_check_name(const struct sdc_held_dll *dll, struct sdc_report *report);

/* On success, close *library. */
enum sidecar_status sdc_dll_load(
	const struct sdc_held_dll *dll, void **library, struct sdc_report *report);

/*
 * Loads the DLL @name, which @user needs, from @path, unless one of that name is loaded. An empty
 * @path means that none was found. It is never unloaded, because it may have started threads.
 */
enum sidecar_status sdc_dll_load_external(const char *user, const char *name, const char *path,
	void **library, struct sdc_report *report);

#endif
