/* Platform names, and the system libraries that a package can expect on a user's machine. */
#ifndef SDC_REGISTRY_SYSTEM_H
#define SDC_REGISTRY_SYSTEM_H

#include <stdbool.h>

#define SDC_DRIVER_SONAME "libcuda.so.1"

/* The platform that this code was compiled for, as a registry names it. */
const char *sdc_this_platform(void);

/* Whether a package for @platform can be used here. "any" can. */
bool sdc_platform_is_here(const char *platform);

/* Whether the libraries of a package for @platform are ELF files that sidecar can read. */
bool sdc_platform_is_elf(const char *platform);

/* Whether they are DLLs. */
bool sdc_platform_is_windows(const char *platform);

/* The platform whose DLLs have the PE machine @machine, or NULL. */
const char *sdc_platform_of_pe_machine(unsigned machine);

/* The platform whose libraries have the ELF machine @machine, or NULL. */
const char *sdc_platform_of_machine(unsigned machine);

/* The name of an x86-64 microarchitecture level from 1 to 4, such as "x86-64-v3". */
const char *sdc_cpu_level_name(unsigned level);

/* The level that has this name, or 0. */
unsigned sdc_cpu_level_parse(const char *name);

/* Whether a library may need @soname without bundling or declaring it. */
bool sdc_is_base_library(const char *soname);

/* Whether @soname is part of the driver or the C library, which a package cannot replace. */
bool sdc_is_never_bundled(const char *soname);

/* Whether @soname is part of the C library. */
bool sdc_is_c_library(const char *soname);

/* Whether @soname is part of the driver. */
bool sdc_is_driver_library(const char *soname);

/* Whether @soname is musl's C library, under its own name or Alpine's. */
bool sdc_is_musl(const char *soname);

#endif
