/* The checks that one probe makes, on one device. */
#ifndef SDC_RUNTIME_SMOKE_CHECKS_H
#define SDC_RUNTIME_SMOKE_CHECKS_H

#include "runtime/smoke/smoke.h"

/* Runs them all in a @probe that has been started, and then stops it. */
enum sidecar_status sdc_probe_run_checks(struct sdc_probes *probes, struct sdc_probe *probe,
	struct sdc_report *report, struct sdc_report *notes);

/*
 * Sets *passed if a pass is cached for @probe's device, and this process's own driver passes the
 * checks that a probe would make. Otherwise the probe must run, and will say what is wrong.
 */
enum sidecar_status sdc_probe_recall(struct sdc_probes *probes, struct sdc_probe *probe,
	bool *passed, struct sdc_report *report);

/* Compares the @number that the package's ABI function returned with the registry's. */
enum sidecar_status sdc_abi_check(
	const struct sdc_registry *registry, uint64_t number, struct sdc_report *report);

#endif
