/* Has a probe load a package, from the folder and by the plan that the host will use. */
#ifndef SDC_RUNTIME_LINUX_PROBE_LOAD_H
#define SDC_RUNTIME_LINUX_PROBE_LOAD_H

#include "runtime/probe_client.h"
#include "runtime/smoke_test.h"

/* It notes in the plan which files the probe has taken from outside. */
enum sidecar_status sdc_probe_load(struct sdc_talk *talk, struct sdc_trials *trials);

#endif
