/* Holds a package's binaries to what its registry declares, without running them. */
#ifndef SDC_VERIFY_AUDIT_AUDIT_H
#define SDC_VERIFY_AUDIT_AUDIT_H

#include "runtime/sealed_copies.h"

/*
 * Reports all that it finds. It only reads contents->libraries, so those need not be sealed or in
 * memory; it fetches data files that hold device code.
 */
enum sidecar_status sdc_audit(
	const struct sdc_contents *contents, unsigned threads, struct sdc_report *report);

#endif
