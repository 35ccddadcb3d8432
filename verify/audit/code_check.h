/* What the audit's rules for device code share. */
#ifndef SDC_VERIFY_AUDIT_CODE_CHECK_H
#define SDC_VERIFY_AUDIT_CODE_CHECK_H

#include "binary/cuda/coverage.h"
#include "verify/audit/rules.h"

struct sdc_code_check {
	struct sdc_auditor *auditor;
	struct sdc_kernel_index index;
	struct sdc_targets declared, built;
	const char *first_file; /* the first file that has a kernel, or NULL */
};

struct sdc_device_text {
	char text[40];
};

struct sdc_device_text sdc_describe_device(unsigned capability);

/* Whether a SIDECAR_KERNEL_NEEDS row says that @kernel is not launched on this device. */
bool sdc_is_never_launched(
	const struct sdc_code_check *check, const struct sdc_kernel *kernel, unsigned capability);

/*
 * A family cubin (sm_100f) and a plain one (sm_100) count as the same target: they run on the same
 * devices, and `cuobjdump -lelf` shows both with the same name.
 */
bool sdc_has_target(const struct sdc_targets *targets, struct sdc_target wanted);

/* Checks that no declared GPU would run a kernel of file number @file that only traps. */
void sdc_audit_traps(const struct sdc_code_check *check, size_t file);

#endif
