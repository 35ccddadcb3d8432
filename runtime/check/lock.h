/* The locks by which processes share folders. The kernel drops a lock when its process dies. */
#ifndef SDC_RUNTIME_CHECK_LOCK_H
#define SDC_RUNTIME_CHECK_LOCK_H

#include "runtime/monitor.h"

/* Says that a package is in use. The host may close its descriptor, as closefrom() does. */
struct sdc_use_lock {
	int fd; /* or -1 */
	struct sdc_file_id id;
	void *retained;
};

/* Takes @fd over, even if it fails. Gives EWOULDBLOCK while the package is being removed. */
int sdc_use_lock_take(struct sdc_use_lock *lock, int fd);
void sdc_use_lock_release(struct sdc_use_lock *lock);

/* Whether @fd is still the file @id. If not, the host has closed it, and it must be left alone. */
bool sdc_is_still_open(int fd, struct sdc_file_id id);

/*
 * Waits up to @ms for a process that is doing the work that @path stands for. Unless the result is
 * -1, others then wait for this process, until it is released. Nothing may depend on getting it.
 */
int sdc_claim(const char *path, int64_t ms, struct sdc_monitor *monitor);
void sdc_claim_release(const char *path, int *claim);

/* A private folder that is locked until it is removed. Initialize it to { .fd = -1 }. */
struct sdc_work_folder {
	int fd;
	char path[SDC_PATH_MAX];
};

/* Removes those in @parent that killed processes have left. */
void sdc_work_folders_tidy(const char *parent);

/* Does that first. Returns 0 or an errno value. */
int sdc_work_folder_make(struct sdc_work_folder *folder, const char *parent);
void sdc_work_folder_remove(struct sdc_work_folder *folder);

#endif
