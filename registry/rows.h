/* The rules that each row obeys by itself. */
#ifndef SDC_REGISTRY_ROWS_H
#define SDC_REGISTRY_ROWS_H

#include "registry/registry.h"

/* One more than the highest enum sidecar_row. */
#define SDC_ROW_KINDS (SIDECAR_ROW_HOST_SYMBOL + 1)

/* What the smoke test is called among the named tests. */
#define SDC_SMOKE_NAME "smoke"
#define SDC_MAX_TEST_NAME 100
#define SDC_MAX_CASES 1000000

/* The audit's rules that SIDECAR_WAIVE can name. What every host would refuse is not among them. */
enum sdc_rule {
	SDC_RULE_TARGET,
	SDC_RULE_COVERAGE,
	SDC_RULE_DEVICE_CODE,
	SDC_RULE_TRAP,
	SDC_RULE_RUNPATH,
	SDC_RULE_GLIBC,
	SDC_RULE_CUDA_VERSION,
	SDC_RULE_EXPORTS,
	SDC_RULE_UNREADABLE,
	SDC_RULES
};

const char *sdc_rule_name(enum sdc_rule rule);

/* Whether @row can be read at all: a known format and kind, strings that end, no unknown field. */
enum sidecar_status sdc_row_check_shape(
	const struct sidecar_record *row, size_t index, struct sdc_report *report);

/* Whether the values in a row of good shape make sense. */
enum sidecar_status sdc_row_check(const struct sidecar_record *row, struct sdc_report *report);

/* The macro that writes @row, such as "SIDECAR_SMOKE". */
const char *sdc_row_macro(const struct sidecar_record *row);

/* Whether a registry may hold only one row of this kind. */
bool sdc_row_is_single(const struct sidecar_record *row);

/* What is wrong with the name of a test, or NULL. */
const char *sdc_test_name_problem(const char *name);

bool sdc_profile_parse(const char *name, enum sdc_profile *profile);

#endif
