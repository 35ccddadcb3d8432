/* The rules for the names of a package's files, which must unpack alike on every system. */
#ifndef SDC_REGISTRY_NAMES_H
#define SDC_REGISTRY_NAMES_H

#include "registry/registry.h"

/* Why a value is invalid, and what to do about it. Both are NULL if the value is valid. */
struct sdc_problem {
	const char *cause, *fix;
};

#define SDC_PROBLEM(cause, fix) ((struct sdc_problem){ cause, fix })
#define SDC_NO_PROBLEM ((struct sdc_problem){ 0 })

/* Checks one file name, which is a path relative to the package's folder. */
struct sdc_problem sdc_check_name(const char *name);

/* Checks a name that has passed sdc_check_name() against what Windows can hold. */
struct sdc_problem sdc_check_windows_name(const char *name);

/* Refuses names that differ only in case, and a file that is also a folder in another name. */
enum sidecar_status sdc_names_check_clashes(
	const struct sdc_file *files, size_t count, struct sdc_report *report);

/* From worst to best. */
enum sdc_name_match { SDC_MATCH_NONE, SDC_MATCH_LINK_NAME, SDC_MATCH_FILE_NAME };

/*
 * Whether a request for the library @wanted matches the file @name. A library that has no @soname
 * also matches the usual names of links to it: libx.so.1.2 matches libx.so.1 and libx.so.
 */
enum sdc_name_match sdc_name_match(const char *name, const char *soname, const char *wanted);

#endif
