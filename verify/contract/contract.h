/*
 * `sidecar contract`: checks that what a backend declares is what its code builds.
 *
 * A backend declares its sources, ABI version and GPU architectures in a manifest,
 * NAME.backend.json. Each manifest in a folder is checked against the backend's sources and build
 * script and, if they are given, against built libraries and a registry. Nothing from the folder is
 * ever run.
 */
#ifndef SDC_VERIFY_CONTRACT_CONTRACT_H
#define SDC_VERIFY_CONTRACT_CONTRACT_H

#include "registry/read/source.h"
#include "verify/contract/backend.h"

struct sdc_contract_request {
	const char *root; /* the folder that holds the backends */
	const char *const *libraries; /* paths of built libraries, matched by build.output */
	size_t library_count;
	const struct sdc_source *registry; /* or NULL */
	unsigned threads; /* 0 for all available cores */
};

/* Runs every check, even after an error, and fills @backends with the backends that were found. */
enum sidecar_status sdc_contract_check(const struct sdc_contract_request *request,
	struct sdc_backends *backends, struct sdc_report *report);

#endif
