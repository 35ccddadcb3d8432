/* The checks that sidecar_open() makes before it loads: sizes, hashes, and then the probe. */
#ifndef SDC_RUNTIME_CHECK_STARTUP_H
#define SDC_RUNTIME_CHECK_STARTUP_H

#include "runtime/check/directory.h"
#include "runtime/check/shared_copies.h"
#include "runtime/smoke/smoke.h"

struct sdc_startup {
	struct sdc_directory directory;
	struct sdc_copies copies;
	struct sdc_sharing sharing;
	struct sdc_probes probes;
	int record_lock; /* see installed.h; or -1 */
};

/* A value that is safe to pass to sdc_startup_end(). */
#define SDC_STARTUP_INIT \
	{ \
		.directory.fd = -1, .record_lock = -1 \
	}

/*
 * Checks that the files exist and have their pinned sizes. @monitor may be NULL. Always call
 * sdc_startup_end().
 */
enum sidecar_status sdc_startup_begin(struct sdc_startup *startup,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_monitor *monitor, struct sdc_report *report);

/* Hashes the files and runs the probes. With NULL @settings, it only hashes. */
enum sidecar_status sdc_startup_finish(struct sdc_startup *startup,
	const struct sdc_probe_settings *settings, struct sdc_report *report);

/* Hashes the files and seals the libraries, for a caller that runs the probes itself. */
enum sidecar_status sdc_startup_seal(struct sdc_startup *startup, struct sdc_report *report);

void sdc_startup_end(struct sdc_startup *startup);

#endif
