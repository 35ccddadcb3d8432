/* Checks built libraries against what a registry says of them: their pins and their symbols. */
#ifndef SDC_VERIFY_CONTRACT_PACKAGE_H
#define SDC_VERIFY_CONTRACT_PACKAGE_H

#include "binary/tools/symbols.h"
#include "verify/contract/contract.h"

/* Whether @name is @library, or that with a version after it: libb.so.1 for libb.so. */
bool sdc_is_library_name(const char *name, const char *library);

/* The SIDECAR_LIBRARY or SIDECAR_PLUGIN row for the file at @path, or NULL. */
const struct sidecar_record *sdc_library_row(const struct sdc_registry *registry, const char *path);

/* Returns false after an error. Free @exports in every case. */
bool sdc_contract_read_exports(
	const char *path, struct sdc_symbols *exports, struct sdc_report *report);

/* Checks the file at @path against the pin of the library @name, if it is pinned. */
void sdc_contract_check_pin(const struct sdc_registry *registry, const char *registry_path,
	const char *name, const char *path, struct sdc_report *report);

/*
 * Checks that the package's own libraries together export every symbol that @registry declares. A
 * library that @request does not name is looked for beside those that it does. While one is not
 * found, a missing symbol is only a warning.
 */
void sdc_contract_check_symbols(const struct sdc_contract_request *request,
	const struct sdc_registry *registry, struct sdc_report *report);

/* Whether @row names one of the package's own libraries or plugins. */
static inline bool sdc_row_is_own(const struct sidecar_record *row)
{
	return row->kind == SIDECAR_ROW_LIBRARY || row->kind == SIDECAR_ROW_PLUGIN;
}

#endif
