/*
 * Explains how a file came to differ from its pin. This only improves an error message: it never
 * decides whether a file is accepted.
 */
#ifndef SDC_RUNTIME_CHECK_DIAGNOSE_H
#define SDC_RUNTIME_CHECK_DIAGNOSE_H

#include "binary/pe_changes.h"
#include "registry/fields.h"
#include "registry/registry.h"

/* Text to put after the file's name in a message; "" if the cause is unknown. */
struct sdc_cause {
	char text[400];
};

/*
 * Examines the @size bytes that were found instead of @file. @fd holds them, or is -1 if they
 * cannot be read. If the size is wrong, the cause is never empty.
 */
struct sdc_cause sdc_diagnose(const struct sdc_file *file, int fd, uint64_t size);

/* NULL in a Linux host, which has no reader for Windows binaries. The tools set it. */
extern sdc_pe_change_finder *sdc_diagnose_pe;

/* Whether a file holds only a path, as when an extractor or Git saves a symbolic link as text. */
bool sdc_is_link_text(const char *name, const char *bytes, uint64_t size);

#endif
