/*
 * A package's trial in the probe: the device, loading, the ABI number, the symbols, the smoke test.
 * Each device has a probe of its own, since one trap spoils CUDA for the whole process.
 */
#ifndef SDC_RUNTIME_SMOKE_TEST_H
#define SDC_RUNTIME_SMOKE_TEST_H

#include "runtime/loader.h"

#define SDC_MAX_DEVICES 256

/* For sdc_watcher: a gate that is the same for all devices. */
#define SDC_NO_DEVICE (-1)

/* Is told of each gate when it has been passed or failed. */
struct sdc_watcher {
	void (*gate)(void *context, const char *name, int device, enum sidecar_status status);
	void *context;
};

/* Runs other tests in the smoke test's place, once the package is loaded. */
struct sdc_examiner {
	enum sidecar_status (*run)(void *context, struct sdc_talk *talk, int device);
	void *context;
};

/* What these point to must last until the trials have run. */
struct sdc_trial_settings {
	const int32_t *devices;
	size_t device_count; /* at least 1 */
	unsigned timeout_ms; /* for each device; 0: the default */
	struct sdc_probe_program probe;
	const char *remember_in; /* or NULL */
	FILE *log; /* gets all that the probes print; or NULL */
	bool in_place;
	struct sdc_outside outside;
	struct sdc_watcher watcher;
	struct sdc_examiner examiner;
};

struct sdc_trial_result {
	bool smoke_passed; /* now, not in memory */
	double worst_error; /* as a part of the reference's largest result */
	struct sdc_gpu gpu; /* zero in a package without CUDA */
};

struct sdc_trial {
	int device; /* SDC_NO_DEVICE in a package without CUDA */
	struct sdc_child child;
	int start_error;
	struct sidecar_error verdict;
	struct sdc_trial_result result;
};

/* Start it as { 0 }, and end it in every case. */
struct sdc_trials {
	const struct sdc_registry *registry;
	struct sdc_trial_settings settings;
	struct sdc_load_setup setup; /* after a pass, the host takes its folder over */
	char driver[SDC_PATH_MAX]; /* the one that the probes were given, or "" */
	struct sdc_trial *each; /* one for each device, or just one in a package without CUDA */
	size_t count;
};

/*
 * Lets the probes start the driver while the bytes are being hashed. They get no byte of the
 * package yet, and a failure is kept for sdc_trials_run(), since wrong bytes outrank it.
 */
void sdc_trials_begin(struct sdc_trials *trials, const struct sdc_registry *registry,
	const struct sdc_trial_settings *settings);

/*
 * Call this only once every byte of the package has matched. It succeeds if the package passes on
 * any device; the others' refusals are then warnings.
 */
enum sidecar_status sdc_trials_run(
	struct sdc_trials *trials, const struct sdc_contents *contents, struct sdc_report *report);

/* What is known of device number @index of the settings. */
struct sdc_trial_result sdc_trials_result(const struct sdc_trials *trials, size_t index);

/* The driver that the probes have loaded, or NULL. */
const char *sdc_trials_driver(const struct sdc_trials *trials);

void sdc_trials_end(struct sdc_trials *trials);

/* Tells the watcher, and returns @status. @settings may be NULL. */
enum sidecar_status sdc_gate(const struct sdc_trial_settings *settings, const char *name,
	int device, enum sidecar_status status);

#endif
