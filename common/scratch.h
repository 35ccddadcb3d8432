/* Private temporary folders, which are removed even if the program is interrupted. */
#ifndef SDC_COMMON_SCRATCH_H
#define SDC_COMMON_SCRATCH_H

#include "common/file.h"

/* @path must stay where it is until the folder is removed. On failure it is "". */
enum sidecar_status sdc_scratch_make(char path[SDC_PATH_MAX], struct sdc_report *report);

/* Add and remove a folder that was created elsewhere to and from the list of these. */
void sdc_scratch_add(const char *path);
void sdc_scratch_forget(const char *path);

/* Removes such a folder and all in it. "" is allowed. */
void sdc_scratch_remove(const char *path);

/* Removes every one that is left. Safe in a signal handler. */
void sdc_scratch_remove_all(void);

#endif
