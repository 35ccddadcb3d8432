/*
 * A temporary folder that no other user can enter or replace. It is locked for as long as this
 * process or a fork of it has its descriptor. One that is not locked was left by a process that was
 * killed, and is removed when the next is made.
 */
#ifndef SDC_RUNTIME_CHECK_LINUX_PRIVATE_FOLDER_H
#define SDC_RUNTIME_CHECK_LINUX_PRIVATE_FOLDER_H

#include <limits.h>
#include <stdbool.h>
#include <sys/types.h>

#include "os/os.h"

struct sdc_private_folder {
	int fd; /* -1 if there is no folder */
	char path[SDC_PATH_MAX];
	pid_t maker;
	unsigned long forks; /* sdc_fork_count() when it was made */
	dev_t device;
	ino_t inode;
};

/* Creates it in $TMPDIR, /tmp or /dev/shm, whichever works first. @folder must not move. */
bool sdc_private_folder_make(struct sdc_private_folder *folder);

/* False if there is none, or if the host has closed its descriptor, as a forked worker may. */
bool sdc_private_folder_is_open(const struct sdc_private_folder *folder);

/* Removes it, unless another process still uses it. This may be called twice. */
void sdc_private_folder_release(struct sdc_private_folder *folder);

#endif
