/* Checks the operations, and sorts them so that sidecar_select() can search them by shape. */
#include "registry/operations.h"

#include <stdlib.h>
#include <string.h>

#include "registry/rows.h"

/* Ascending, except that SIDECAR_ANY (0) wraps around and so sorts last. */
static int narrower_first(uint64_t a, uint64_t b)
{
	return (a - 1 > b - 1) - (a - 1 < b - 1);
}

static int larger_first(uint64_t a, uint64_t b)
{
	return (a < b) - (a > b);
}

int sdc_compare_families(const struct sdc_operation *a, const struct sdc_operation *b)
{
	return strcmp(a->family, b->family);
}

int sdc_compare_types(const struct sdc_operation *a, const struct sdc_operation *b)
{
	int order = strcmp(a->data_type, b->data_type);

	return order ? order : strcmp(a->layout, b->layout);
}

int sdc_compare_shapes(const struct sdc_operation *a, const struct sdc_operation *b)
{
	return a->k != b->k ? narrower_first(a->k, b->k) : narrower_first(a->n, b->n);
}

static int compare_keys(const struct sdc_operation *a, const struct sdc_operation *b)
{
	int order = sdc_compare_families(a, b);

	order = order ? order : sdc_compare_types(a, b);
	return order ? order : sdc_compare_shapes(a, b);
}

/* A family cubin (sm_100f) runs on the same devices as a plain one, so the two rank alike. */
static unsigned cubin_rank(struct sdc_target target)
{
	return 2 * target.capability + (target.suffix == 'a');
}

/* Smallest max_m, newest capability, newest cubin, exact K, then exact N. */
static int compare_specificity(const struct sdc_operation *a, const struct sdc_operation *b)
{
	const int orders[] = {
		narrower_first(a->max_m, b->max_m),
		larger_first(MAX(a->capability, a->target.capability),
			MAX(b->capability, b->target.capability)),
		larger_first(cubin_rank(a->target), cubin_rank(b->target)),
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
bool sdc_operation_is_preferred(const struct sdc_operation *a, const struct sdc_operation *b)
{
	int order = compare_specificity(a, b);

	return order ? order < 0 : a->row < b->row;
}

static int compare_operations(const void *a, const void *b)
{
	int order = compare_keys(a, b);

	return order ? order : sdc_operation_is_preferred(b, a) - sdc_operation_is_preferred(a, b);
}

static enum sidecar_status check_cubin(const struct sdc_registry *registry,
	const struct sdc_operation *operation, const struct sidecar_record *row,
	struct sdc_report *report)
{
	if (!registry->cuda)
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, row->name,
			"SIDECAR_OPERATION_CUBIN names it, but the registry has no SIDECAR_CUDA "
			"row" SDC_FIX "add one that lists the cubins' targets");
	if (!sdc_target_equal(sdc_row_cubin_target(row), operation->target))
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, row->name,
			"its operation has cubins for both %s and %s" SDC_FIX
			"give each target a SIDECAR_OPERATION row of its own",
			row->text[0], sdc_target_name(operation->target).text);
	return SIDECAR_OK;
}

/* Also marks the files that are cubins. */
static enum sidecar_status check_files(struct sdc_registry *registry, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_operation operation = { 0 };

	SDC_EACH_ROW (row, registry, SIDECAR_ROW_OPERATION_FILE) {
		const struct sdc_file *file = sdc_registry_file(registry, row->name);

		if (row > registry->records && row[-1].kind == SIDECAR_ROW_OPERATION)
			operation = sdc_operation_of(row - 1);
		if (!operation.row || row > operation.row + operation.file_count) {
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, row->name,
				"its %s row belongs to no operation" SDC_FIX
				"put it right after one",
				sdc_row_macro(row));
		} else if (!file) {
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, row->name,
				"%s names it, but it is not pinned" SDC_FIX
				"put it in the stage and run `sidecar pin`",
				sdc_row_macro(row));
		} else if (sdc_row_is_cubin(row)) {
			registry->files[file - registry->files].cubin = true;
			status = sdc_worse(status, check_cubin(registry, &operation, row, report));
		}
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

		if (compare_keys(a, b) == 0 && compare_specificity(a, b) == 0 &&
			a->facts == b->facts)
			status = sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
				"the operations %s and %s of the family %s serve the very same "
				"cases" SDC_FIX "keep one",
				a->row->name, b->row->name, a->family);
	}
	return status;
}
