/* The SIDECAR_OPERATION rows: the implementations among which sidecar_select() chooses. */
#ifndef SDC_REGISTRY_OPERATIONS_H
#define SDC_REGISTRY_OPERATIONS_H

#include "registry/registry.h"

struct sdc_operation {
	const struct sidecar_record *row; /* row->name is the function's symbol */
	size_t file_count; /* the SIDECAR_OPERATION_FILE rows that follow @row */
	const char *family, *data_type, *layout;
	uint64_t k, n, max_m, capability; /* each may be SIDECAR_ANY */
	uint64_t facts; /* SIDECAR_FACT_* bits */
};

struct sdc_operation sdc_operation_of(const struct sidecar_record *row);

/* Checks the rows against each other and the files, and sets registry->operations. */
enum sidecar_status sdc_operations_index(struct sdc_registry *registry, struct sdc_report *report);

#endif
