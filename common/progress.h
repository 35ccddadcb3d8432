/*
 * A process-wide count of the package bytes that have been hashed. Every long operation hashes each
 * byte once, so the program shows this as its progress. Nothing reads it in a host.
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
