/* One run of the audit, and its two sets of rules. */
#ifndef SDC_VERIFY_AUDIT_RULES_H
#define SDC_VERIFY_AUDIT_RULES_H

#include "registry/rows.h"
#include "verify/audit/binaries.h"

struct sdc_auditor {
	const struct sdc_registry *registry;
	struct sdc_report *report;
	unsigned threads;
	struct sdc_survey survey;
	struct sdc_targets
		bundled; /* those of bundled libraries, where no other file has a kernel */
	bool *used; /* for each row: whether it is a waiver that has been applied */
	bool incomplete; /* some file was not read, so what was not found may yet be there */
	bool cut_short; /* the machine failed in a file, so what was found may be a part of it */
	enum sidecar_status status;
};

/* The waiver for @rule and @name, which is then marked as used; or NULL. */
const struct sidecar_record *sdc_waiver(
	struct sdc_auditor *auditor, enum sdc_rule rule, const char *name);

/* Adds a finding, which says how to waive it; or, if it is waived, a note. True for the former. */
SDC_PRINTF(6, 7)
bool sdc_find(struct sdc_auditor *auditor, enum sdc_level level, enum sdc_rule rule,
	const char *name, const char *file, const char *format, ...);

/* Whether @name is @pattern, or matches it as in a shell. */
bool sdc_name_matches(const char *pattern, const char *name);

/* The rules for a library's host code, and for the symbols of all the package's own. */
void sdc_audit_library(struct sdc_auditor *auditor, const struct sdc_facts *facts, bool own);
void sdc_audit_symbols(struct sdc_auditor *auditor);

/* Whether the bundled libraries read so far hold every declared target. */
bool sdc_bundled_suffice(const struct sdc_auditor *auditor);

/* The rules for all the device code in the survey. */
void sdc_audit_code(struct sdc_auditor *auditor);

/* The rule for the CUDA version of any file. */
void sdc_audit_cuda_version(struct sdc_auditor *auditor, const struct sdc_facts *facts);

#endif
