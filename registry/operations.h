/* The SIDECAR_OPERATION rows: the implementations among which sidecar_select() chooses. */
#ifndef SDC_REGISTRY_OPERATIONS_H
#define SDC_REGISTRY_OPERATIONS_H

#include "binary/targets.h"
#include "registry/registry.h"

struct sdc_operation {
	const struct sidecar_record *row; /* row->name is the function's symbol */
	size_t file_count; /* the SIDECAR_OPERATION_FILE rows that follow @row */
	const char *family, *data_type, *layout;
	uint64_t k, n, max_m, capability; /* each may be SIDECAR_ANY */
	uint64_t facts; /* SIDECAR_FACT_* bits */
	struct sdc_target target; /* of its SIDECAR_OPERATION_CUBIN rows; all zero if it has none */
};

/* SIDECAR_OPERATION_CUBIN is stored as a SIDECAR_OPERATION_FILE row that also has a target. */
bool sdc_row_is_cubin(const struct sidecar_record *row);

/* All zero unless @row is a SIDECAR_OPERATION_CUBIN row with a valid target. */
struct sdc_target sdc_row_cubin_target(const struct sidecar_record *row);

struct sdc_operation sdc_operation_of(const struct sidecar_record *row);

/* The keys by which operations are sorted. A type is data type and layout; a shape is K and N. */
int sdc_compare_families(const struct sdc_operation *a, const struct sdc_operation *b);
int sdc_compare_types(const struct sdc_operation *a, const struct sdc_operation *b);
int sdc_compare_shapes(const struct sdc_operation *a, const struct sdc_operation *b);

/* Whether @a is chosen rather than @b if both match a query. */
bool sdc_operation_is_preferred(const struct sdc_operation *a, const struct sdc_operation *b);

/*
 * Checks the rows against each other and the files, and sets registry->operations. They are sorted
 * by family, type and shape, and then with the preferred first.
 */
enum sidecar_status sdc_operations_index(struct sdc_registry *registry, struct sdc_report *report);

#endif
