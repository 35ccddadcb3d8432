/* Holds each NAME.backend.json in a folder to its sources and its build script. Nothing is run. */
#ifndef SDC_VERIFY_CONTRACT_CONTRACT_H
#define SDC_VERIFY_CONTRACT_CONTRACT_H

#include "registry/read/source.h"
#include "verify/contract/backend.h"

struct sdc_contract_request {
	const char *root;
	const char *const *libraries; /* built ones, each held to the backend that makes it */
	size_t library_count;
	const struct sdc_source *registry; /* or NULL */
	unsigned threads; /* 0: the cores allowed */
};

/* Reports every finding, and fills @backends with what was checked. */
enum sidecar_status sdc_contract_check(const struct sdc_contract_request *request,
	struct sdc_backends *backends, struct sdc_report *report);

#endif
