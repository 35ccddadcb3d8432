/* Private folders under $TMPDIR, which are gone when the program ends. */
#ifndef SDC_COMMON_SCRATCH_H
#define SDC_COMMON_SCRATCH_H

#include "common/file.h"

/* @path must stay where it is until the folder is removed. On failure it is "". */
enum sidecar_status sdc_scratch_make(char path[SDC_PATH_MAX], struct sdc_report *report);

/* Counts a folder that was made in another way as one of these; and stops counting it. */
void sdc_scratch_add(const char *path);
void sdc_scratch_forget(const char *path);

/* Removes such a folder and all in it. "" is allowed. */
void sdc_scratch_remove(const char *path);

/* Removes every one that is left. Safe in a signal handler. */
void sdc_scratch_remove_all(void);

#endif
