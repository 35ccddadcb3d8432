/* The start-up check of an installed package: all that sidecar_open() does before it loads. */
#ifndef SDC_RUNTIME_STARTUP_H
#define SDC_RUNTIME_STARTUP_H

#include "runtime/directory.h"
#include "runtime/smoke_test.h"

struct sdc_startup {
	struct sdc_directory directory;
	struct sdc_contents contents;
	struct sdc_trials trials;
	int record_lock; /* see installed.h; or -1 */
};

/* One that may be ended without having been begun. */
#define SDC_STARTUP_INIT \
	{ \
		.directory.fd = -1, .record_lock = -1 \
	}

/* Sees that the files are there at their sizes. End @startup in every case. */
enum sidecar_status sdc_startup_begin(struct sdc_startup *startup,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_report *report);

/*
 * Hashes the files and holds the trials. With NULL @settings it checks the bytes and does no more.
 */
enum sidecar_status sdc_startup_finish(struct sdc_startup *startup,
	const struct sdc_trial_settings *settings, struct sdc_report *report);

/* Hashes the files and seals the libraries, for a caller that holds trials of its own. */
enum sidecar_status sdc_startup_seal(struct sdc_startup *startup, struct sdc_report *report);

void sdc_startup_end(struct sdc_startup *startup);

#endif
