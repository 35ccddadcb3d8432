/* The SIDECAR_OPERATION rows. */
#ifndef SDC_REGISTRY_OPERATIONS_H
#define SDC_REGISTRY_OPERATIONS_H

#include "registry/registry.h"

struct sdc_operation {
	const struct sidecar_record *row; /* its name is the symbol; the files' rows follow it */
	size_t file_count;
	const char *family, *data_type, *layout;
	uint64_t k, n, max_m, capability; /* each may be SIDECAR_ANY */
	uint64_t facts;
};

struct sdc_operation sdc_operation_of(const struct sidecar_record *row);

/* Checks the rows against each other and the files, and sets registry->operations. */
enum sidecar_status sdc_operations_index(struct sdc_registry *registry, struct sdc_report *report);

#endif
