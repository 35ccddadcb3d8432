/* The audit's rules for a Windows package. */
#ifndef SDC_VERIFY_AUDIT_WINDOWS_RULES_H
#define SDC_VERIFY_AUDIT_WINDOWS_RULES_H

#include "verify/audit/windows_binaries.h"

/* Checks that each function that @user imports is in the DLL that it names. */
void sdc_audit_dll_imports(struct sdc_auditor *auditor, const struct sdc_windows_binaries *all,
	const struct sdc_windows_binary *user);

/* Checks what each of @all needs of the Visual C++ runtime. */
void sdc_audit_msvc_runtime(struct sdc_auditor *auditor, const struct sdc_windows_binaries *all);

#endif
