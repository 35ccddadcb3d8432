/*
 * Paths under /proc for this process. After the main thread has exited, /proc/self shows no
 * descriptors or mappings, but /proc/thread-self still does.
 */
#ifndef SDC_RUNTIME_LOAD_LINUX_PROC_H
#define SDC_RUNTIME_LOAD_LINUX_PROC_H

#include <limits.h>
#include <stdbool.h>

#include "os/os.h"

/* The descriptors of whichever thread opens the path. */
#define SDC_OWN_DESCRIPTORS "/proc/thread-self/fd"

struct sdc_proc_path {
	char text[64];
};

/*
 * Gives /proc/PID/fd, which a debugger can follow too, if @fd can be reached through it. Otherwise
 * gives SDC_OWN_DESCRIPTORS.
 */
struct sdc_proc_path sdc_proc_descriptors(int fd);

/* The path of @fd in that folder. */
struct sdc_proc_path sdc_proc_descriptor(int fd);

/* The absolute path of the file that is mapped at @address. */
bool sdc_mapped_file(const void *address, char path[SDC_PATH_MAX]);

#endif
