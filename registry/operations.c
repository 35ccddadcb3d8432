/* Checks the operations, and sorts them so that the first row that fits a query is the best. */
#include "registry/operations.h"

#include <stdlib.h>
#include <string.h>

struct sdc_operation sdc_operation_of(const struct sidecar_record *row)
{
	struct sdc_operation operation = { row, 0, row->text[0], row->text[1], row->text[2],
		row->number[0], row->number[1], row->number[2], row->number[3], row->number[4] };

	while (row[operation.file_count + 1].kind == SIDECAR_ROW_OPERATION_FILE)
		operation.file_count++;
	return operation;
}

/* Ascending, except that SIDECAR_ANY (0) wraps around and so sorts last. */
static int narrower_first(uint64_t a, uint64_t b)
{
	return (a - 1 > b - 1) - (a - 1 < b - 1);
}

/* Among rows for one operation: smallest max_m, newest capability, exact K, then exact N. */
static int compare_specificity(const struct sdc_operation *a, const struct sdc_operation *b)
{
	const int orders[] = {
		strcmp(a->family, b->family),
		strcmp(a->data_type, b->data_type),
		strcmp(a->layout, b->layout),
		narrower_first(a->max_m, b->max_m),
		(a->capability < b->capability) - (a->capability > b->capability),
		narrower_first(a->k, b->k),
		narrower_first(a->n, b->n),
	};

	for (size_t i = 0; i < ARRAY_LEN(orders); i++) {
		if (orders[i] != 0)
			return orders[i];
	}
	return 0;
}

/* Rows that differ only in their facts keep the order in which they were written. */
static int compare_operations(const void *first, const void *second)
{
	const struct sdc_operation *a = first, *b = second;
	int order = compare_specificity(a, b);

	return order ? order : (a->row > b->row) - (a->row < b->row);
}

static enum sidecar_status check_files(
	const struct sdc_registry *registry, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	SDC_EACH_ROW (row, registry, SIDECAR_ROW_OPERATION_FILE) {
		if (row == registry->records ||
			(row[-1].kind != SIDECAR_ROW_OPERATION &&
				row[-1].kind != SIDECAR_ROW_OPERATION_FILE))
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, row->name,
				"its SIDECAR_OPERATION_FILE row belongs to no operation" SDC_FIX
				"put it right after one");
		else if (!sdc_registry_file(registry, row->name))
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, row->name,
				"SIDECAR_OPERATION_FILE names it, but it is not pinned" SDC_FIX
				"put it in the stage and run `sidecar pin`");
	}
	return status;
}

enum sidecar_status sdc_operations_index(struct sdc_registry *registry, struct sdc_report *report)
{
	enum sidecar_status status = check_files(registry, report);
	struct sdc_operation *operations;
	size_t count = 0;

	SDC_EACH_ROW (row, registry, SIDECAR_ROW_OPERATION)
		count++;
	operations = registry->operations = calloc(count + 1, sizeof(*operations));
	if (!operations)
		return sdc_fail_memory(report);
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_OPERATION)
		operations[registry->operation_count++] = sdc_operation_of(row);
	qsort(operations, count, sizeof(*operations), compare_operations);
	for (size_t i = 1; i < count; i++) {
		const struct sdc_operation *a = &operations[i - 1], *b = &operations[i];

		if (compare_specificity(a, b) == 0 && a->facts == b->facts)
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
				"the operations %s and %s of the family %s serve the very same "
				"cases" SDC_FIX "keep one",
				a->row->name, b->row->name, a->family);
	}
	return status;
}
