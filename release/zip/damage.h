/* Says what has become of a download. It only words a refusal, and never decides one. */
#ifndef SDC_RELEASE_ZIP_DAMAGE_H
#define SDC_RELEASE_ZIP_DAMAGE_H

#include "runtime/diagnose.h"

/* Why the file is no whole zip, or "". @expected is the size that it should have, or 0. */
struct sdc_cause sdc_damage_of_zip(int fd, uint64_t size, uint64_t expected);

/* That the download @name, or with NULL any zip, is inside this archive; or "". */
struct sdc_cause sdc_damage_of_wrapping(int fd, uint64_t size, const char *name);

#endif
