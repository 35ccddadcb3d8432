#include "registry/system.h"

#include <string.h>

#include <sidecar_registry.h>

#include "binary/elf_format.h"
#include "binary/pe.h"
#include "common/text.h"

static const struct base_library {
	char soname[31];
	bool never_bundled;
} base_libraries[] = {
	{ "ld-linux-aarch64.so.1", true },
	{ "ld-linux-x86-64.so.2", true },
	{ "libanl.so.1", true },
	{ "libc.so.6", true },
	{ "libdl.so.2", true },
	{ "libm.so.6", true },
	{ "libmvec.so.1", true },
	{ "libpthread.so.0", true },
	{ "libresolv.so.2", true },
	{ "librt.so.1", true },
	{ "libutil.so.1", true },
	{ SDC_DRIVER_SONAME, true },
	{ "libnvidia-ml.so.1", true },
	{ "libgcc_s.so.1", false },
	{ "libstdc++.so.6", false },
	{ "libz.so.1", false },
};

const char *sdc_this_platform(void)
{
#ifndef SIDECAR_THIS_PLATFORM
#error "sidecar runs on Linux, on x86-64 and little-endian AArch64"
#endif
	return SIDECAR_THIS_PLATFORM;
}

bool sdc_platform_is_here(const char *platform)
{
	return strcmp(platform, sdc_this_platform()) == 0 || strcmp(platform, "any") == 0;
}

bool sdc_platform_is_elf(const char *platform)
{
	return sdc_starts_with(platform, "linux-") || strcmp(platform, "any") == 0;
}

bool sdc_platform_is_windows(const char *platform)
{
	return sdc_starts_with(platform, "windows-");
}

const char *sdc_platform_of_pe_machine(unsigned machine)
{
	switch (machine) {
	case SDC_PE_MACHINE_X86:
		return "windows-x86";
	case SDC_PE_MACHINE_X86_64:
		return "windows-x86_64";
	case SDC_PE_MACHINE_ARM64:
		return "windows-aarch64";
	default:
		return NULL;
	}
}

const char *sdc_platform_of_machine(unsigned machine)
{
	switch (machine) {
	case EM_X86_64:
		return "linux-x86_64";
	case EM_AARCH64:
		return "linux-aarch64";
	case EM_PPC64:
		return "linux-ppc64le";
	case EM_RISCV:
		return "linux-riscv64";
	default:
		return NULL;
	}
}

static const char *const cpu_levels[] = { "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4" };

const char *sdc_cpu_level_name(unsigned level)
{
	return cpu_levels[level - 1];
}

unsigned sdc_cpu_level_parse(const char *name)
{
	for (unsigned i = 0; i < ARRAY_LEN(cpu_levels); i++) {
		if (strcmp(name, cpu_levels[i]) == 0)
			return i + 1;
	}
	return 0;
}

static const struct base_library *find_base_library(const char *soname)
{
	for (size_t i = 0; i < ARRAY_LEN(base_libraries); i++) {
		if (strcmp(soname, base_libraries[i].soname) == 0)
			return &base_libraries[i];
	}
	return NULL;
}

bool sdc_is_base_library(const char *soname)
{
	return find_base_library(soname);
}

bool sdc_is_never_bundled(const char *soname)
{
	const struct base_library *library = find_base_library(soname);

	return library && library->never_bundled;
}

bool sdc_is_c_library(const char *soname)
{
	return sdc_is_never_bundled(soname) && !sdc_is_driver_library(soname);
}

bool sdc_is_driver_library(const char *soname)
{
	return strcmp(soname, SDC_DRIVER_SONAME) == 0 || strcmp(soname, "libnvidia-ml.so.1") == 0;
}

bool sdc_is_musl(const char *soname)
{
	return strcmp(soname, "libc.so") == 0 || sdc_starts_with(soname, "libc.musl-") ||
		sdc_starts_with(soname, "ld-musl-");
}
