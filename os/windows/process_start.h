/* The part of starting a process that process.c leaves to process_start.c. */
#ifndef SDC_OS_WINDOWS_PROCESS_START_H
#define SDC_OS_WINDOWS_PROCESS_START_H

#include "os/windows/process.h"

/* On success the caller closes the handles. *job is NULL for a process without its own group. */
int sdc_create_process(const struct sdc_process_options *options, const char *folder,
	PROCESS_INFORMATION *created, HANDLE *job);

#endif
