/* The audit's rules for a Windows package. */
#ifndef SDC_VERIFY_AUDIT_WINDOWS_RULES_H
#define SDC_VERIFY_AUDIT_WINDOWS_RULES_H

#include "verify/audit/rules.h"

/* A PE file of the package that was read without a problem. */
struct sdc_windows_binary {
	const struct sdc_file *file;
	const struct sdc_binary_info *info;
};

/* Those files, in the order of sdc_dll_compare() on their base names. */
struct sdc_windows_binaries {
	struct sdc_windows_binary *items;
	size_t count;
};

/* The one that an import of @name finds, or NULL. */
const struct sdc_windows_binary *sdc_windows_binary_find(
	const struct sdc_windows_binaries *all, const char *name);

/* Checks that each function that @user imports is in the DLL that it names. */
void sdc_audit_dll_imports(struct sdc_auditor *auditor, const struct sdc_windows_binaries *all,
	const struct sdc_windows_binary *user);

/* Checks what each of @all needs of the Visual C++ runtime. */
void sdc_audit_msvc_runtime(struct sdc_auditor *auditor, const struct sdc_windows_binaries *all);

#endif
