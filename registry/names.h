/* The rules for the names of a package's files, which must unpack alike on every system. */
#ifndef SDC_REGISTRY_NAMES_H
#define SDC_REGISTRY_NAMES_H

#include "registry/registry.h"

/* What is wrong with @name, or NULL. */
const char *sdc_name_problem(const char *name);

/* Refuses names that are equal but for case, and a file whose name is also a folder's. */
enum sidecar_status sdc_names_check_clashes(
	const struct sdc_file *files, size_t count, struct sdc_report *report);

/* From worst to best. */
enum sdc_name_match { SDC_MATCH_NONE, SDC_MATCH_LINK_NAME, SDC_MATCH_FILE_NAME };

/*
 * Whether @wanted asks for the library in the file @name, by that file's name. Without a @soname,
 * libx.so.1.2 also answers to the usual names of links to it, libx.so.1 and libx.so.
 */
enum sdc_name_match sdc_name_match(const char *name, const char *soname, const char *wanted);

#endif
