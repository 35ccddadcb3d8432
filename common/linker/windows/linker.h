/* Windows's loader, as both the host and the probe use it. A library's handle is its HMODULE. */
#ifndef SDC_COMMON_LINKER_WINDOWS_LINKER_H
#define SDC_COMMON_LINKER_WINDOWS_LINKER_H

#include "common/linker/linker.h"
#include "os/windows/system.h"

/*
 * These load a DLL, or give NULL and Windows's error code. Its imports bind to DLLs that are loaded
 * already, and to those in System32. An external DLL's may also come from its own folder.
 */
void *sdc_linker_load_held(int fd, DWORD *code);
void *sdc_linker_load_outside(const char *path, DWORD *code);

/* Loads a DLL or an API set of Windows by its name. */
void *sdc_linker_load_system(const char *name);

/* The DLL that loading the file @fd by its path would give, if one is loaded. Close it. */
void *sdc_linker_open_loaded_at(int fd);

/* Whether @library is mapped from the file that is open as @fd. Its name does not tell. */
bool sdc_linker_is_file(void *library, int fd);

/* Whether a manifest or a .local file would make Windows load another file than @fd as @name. */
bool sdc_linker_is_redirected(const char *name, int fd);

/* The path of the file that is open as @fd, with every link resolved. */
int sdc_path_of_file(int fd, char path[SDC_PATH_MAX]);

/* The path that the file @name has, or would have, in System32. */
bool sdc_system_path(const char *name, char path[SDC_PATH_MAX]);

#endif
