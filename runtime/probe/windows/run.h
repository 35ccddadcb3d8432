/* What the files of Windows's probe share, beyond probe.h. */
#ifndef SDC_RUNTIME_PROBE_WINDOWS_RUN_H
#define SDC_RUNTIME_PROBE_WINDOWS_RUN_H

#include "runtime/probe/probe.h"

/* Whether a host has started this process as its probe. */
bool sdc_probe_was_started(void);

/* DLLs that are loaded while this is off are not counted against the package, nor listed. */
void sdc_other_copies_watch(bool on);

#endif
