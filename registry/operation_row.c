/* Reads the fields of one operation from its rows. */
#include "registry/operations.h"

bool sdc_row_is_cubin(const struct sidecar_record *row)
{
	return row->kind == SIDECAR_ROW_OPERATION_FILE && row->text[0][0];
}

struct sdc_target sdc_row_cubin_target(const struct sidecar_record *row)
{
	struct sdc_targets targets;

	if (sdc_row_is_cubin(row) && sdc_targets_parse(row->text[0], &targets) &&
		targets.count == 1 && !targets.items[0].ptx)
		return targets.items[0];
	return (struct sdc_target){ 0 };
}

struct sdc_operation sdc_operation_of(const struct sidecar_record *row)
{
	struct sdc_operation operation = { row, 0, row->text[0], row->text[1], row->text[2],
		row->number[0], row->number[1], row->number[2], row->number[3], row->number[4],
		{ 0 } };

	for (row++; row->kind == SIDECAR_ROW_OPERATION_FILE; row++) {
		operation.file_count++;
		if (sdc_row_is_cubin(row))
			operation.target = sdc_row_cubin_target(row);
	}
	return operation;
}
