/*
 * Traces of one particular build in a binary, which keep another build from giving the same bytes.
 */
#ifndef SDC_VERIFY_AUDIT_BUILD_PATHS_H
#define SDC_VERIFY_AUDIT_BUILD_PATHS_H

#include "common/util.h"

enum sdc_leak_kind { SDC_LEAK_TEMPORARY, SDC_LEAK_PATH, SDC_LEAK_ANONYMOUS, SDC_LEAK_KINDS };

struct sdc_leak {
	size_t count;
	char example[160];
};

/* Searches an ELF file's names, debug strings and constants. Returns 0 or an errno value. */
int sdc_leaks_find(int fd, uint64_t size, struct sdc_leak leaks[SDC_LEAK_KINDS]);

#endif
