/*
 * How many of a package's bytes this process has hashed, out of how many. All long work hashes each
 * byte once, so this is its progress. The program draws it; in a host nothing reads it.
 */
#ifndef SDC_COMMON_PROGRESS_H
#define SDC_COMMON_PROGRESS_H

#include <stdint.h>

struct sdc_progress {
	uint64_t done, total;
};

/* Starts the count again. */
void sdc_progress_expect(uint64_t total);

void sdc_progress_add(uint64_t bytes);

struct sdc_progress sdc_progress_now(void);

#endif
