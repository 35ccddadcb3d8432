/*
 * Where each DLL that a Windows package imports comes from. A DLL has no SONAME: Windows matches an
 * import with a file's base name, in any letter case.
 */
#ifndef SDC_REGISTRY_DLLS_H
#define SDC_REGISTRY_DLLS_H

#include "registry/registry.h"

#define SDC_DRIVER_DLL "nvcuda.dll"

/* The probe's name in a package, and in the folder libexec/ of an installed sidecar. */
#define SDC_PROBE_FILE "sidecar-probe.exe"
#define SDC_PROBE_FILE "sidecar-probe.exe"

/* The finding for a file that sdc_dll_is_never_bundled(). Its argument is the file's base name. */
#define SDC_SYSTEM_DLL_FINDING \
	"%s belongs to the user's Windows or driver and cannot be bundled" SDC_FIX "remove it"

enum sdc_dll_source {
	SDC_DLL_UNKNOWN, /* nothing supplies it */
	SDC_DLL_SYSTEM, /* part of Windows 10 and later; never bundled */
	SDC_DLL_DRIVER, /* part of NVIDIA's driver; never bundled */
	SDC_DLL_BUNDLED, /* pinned as a library */
	SDC_DLL_DATA, /* in the package, but not pinned as a library */
	SDC_DLL_MSVC_RUNTIME, /* from the Visual C++ Redistributable, which may not be installed */
	SDC_DLL_DECLARED, /* named by SIDECAR_NEEDS */
};

/* Orders names as strcmp() does, but ignores the case of ASCII letters, in any locale. */
int sdc_dll_compare(const char *a, const char *b);

/* Whether @name ends in .dll, .exe or .pyd, in any letter case. */
bool sdc_is_pe_name(const char *name);

/* SDC_DLL_SYSTEM, SDC_DLL_DRIVER, SDC_DLL_MSVC_RUNTIME or SDC_DLL_UNKNOWN, by the name alone. */
enum sdc_dll_source sdc_dll_kind(const char *name);

/* Whether @name belongs to Windows or the driver, which a package cannot replace. */
bool sdc_dll_is_never_bundled(const char *name);

/* Whether @name is a debug build of the MSVC runtime, which only Visual Studio installs. */
bool sdc_dll_is_debug_runtime(const char *name);

/* The first source above that has @name. *file becomes the package's file, or NULL. */
enum sdc_dll_source sdc_dll_find(
	const struct sdc_registry *registry, const char *name, const struct sdc_file **file);

#endif
