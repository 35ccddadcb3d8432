/*
 * Explains what is wrong with a downloaded zip. The results are only used in messages, and never
 * decide whether a file is accepted.
 */
#ifndef SDC_RELEASE_ZIP_DAMAGE_H
#define SDC_RELEASE_ZIP_DAMAGE_H

#include "runtime/diagnose.h"

/* Why the file is not a complete zip, or "". @expected is its correct size, or 0 if unknown. */
struct sdc_cause sdc_diagnose_zip(int fd, uint64_t size, uint64_t expected);

/* If this archive contains a file called @name (or any zip, for NULL), says so; otherwise "". */
struct sdc_cause sdc_diagnose_nested_zip(int fd, uint64_t size, const char *name);

#endif
