/*
 * This process as /proc shows it. Once the main thread has exited, /proc/self shows neither
 * descriptors nor mappings, and only /proc/thread-self does.
 */
#ifndef SDC_RUNTIME_LINUX_PROC_H
#define SDC_RUNTIME_LINUX_PROC_H

#include <limits.h>
#include <stdbool.h>

#include "os/os.h"

/* Means the descriptors of whichever thread follows the path. */
#define SDC_OWN_DESCRIPTORS "/proc/thread-self/fd"

struct sdc_proc_path {
	char text[64];
};

/*
 * The folder of this process's descriptors, @fd among them, as /proc/PID/fd, which a debugger can
 * follow too; or SDC_OWN_DESCRIPTORS where that does not work.
 */
struct sdc_proc_path sdc_proc_descriptors(int fd);

/* The path of @fd in that folder. */
struct sdc_proc_path sdc_proc_descriptor(int fd);

/* The absolute path of the file that is mapped at @address. */
bool sdc_mapped_file(const void *address, char path[SDC_PATH_MAX]);

#endif
