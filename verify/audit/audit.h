/*
 * The audit: checks a package's binaries against what its registry declares, without running them.
 */
#ifndef SDC_VERIFY_AUDIT_AUDIT_H
#define SDC_VERIFY_AUDIT_AUDIT_H

#include "runtime/check/sealed_copies.h"
#include "runtime/plan/search.h"

/*
 * Reports every problem, not just the first. The descriptors in copies->libraries are only read,
 * so they need not be sealed copies. Data files that may hold device code are fetched through
 * @copies. Libraries from outside the package are looked for in @places, and only read.
 */
enum sidecar_status sdc_audit(const struct sdc_copies *copies,
	const struct sdc_search_places *places, unsigned threads, struct sdc_report *report);

#endif
