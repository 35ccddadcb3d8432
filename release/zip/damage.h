/*
 * Explains what is wrong with a downloaded zip. The results are only used in messages, and never
 * decide whether a file is accepted.
 */
#ifndef SDC_RELEASE_ZIP_DAMAGE_H
#define SDC_RELEASE_ZIP_DAMAGE_H

#include "runtime/check/diagnose.h"

/* Why the file @name is not a complete zip, or "". @expected is its correct size, or 0. */
struct sdc_cause sdc_diagnose_zip(int fd, uint64_t size, const char *name, uint64_t expected);

/* Words to follow "is missing" if the zip at @path is there in parts; otherwise "". */
struct sdc_cause sdc_diagnose_missing_zip(const char *path);

/* If this archive contains a file called @name (or any zip, for NULL), says so; otherwise "". */
struct sdc_cause sdc_diagnose_nested_zip(int fd, uint64_t size, const char *name);

#endif
