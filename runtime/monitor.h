/*
 * What other threads can see of an open that runs in the background, and how they stop it. Every
 * function accepts NULL, for an open that nobody watches.
 */
#ifndef SDC_RUNTIME_MONITOR_H
#define SDC_RUNTIME_MONITOR_H

#include <stdatomic.h>

#include "common/report.h"

/* A wait lasts at most this long before it looks for a cancellation. */
#define SDC_CANCEL_POLL_MS 10

struct sdc_monitor {
	atomic_bool cancelled;
	_Atomic enum sidecar_step step;
	_Atomic uint32_t variant;
	_Atomic uint64_t hashed_bytes, total_bytes;
};

static inline bool sdc_is_cancelled(const struct sdc_monitor *monitor)
{
	return monitor && monitor->cancelled;
}

static inline void sdc_set_step(struct sdc_monitor *monitor, enum sidecar_step step)
{
	if (monitor)
		monitor->step = step;
}

/* Fails if the open was cancelled. Nobody reads that error; it only ends the open. */
static inline enum sidecar_status sdc_check_cancelled(
	const struct sdc_monitor *monitor, struct sdc_report *report)
{
	return sdc_is_cancelled(monitor) ? sdc_fail_errno(report, ECANCELED, NULL, "go on")
					 : SIDECAR_OK;
}

#endif
