/* Starts and stops the probe's process, and collects what it prints. */
#ifndef SDC_RUNTIME_PROBE_PROCESS_H
#define SDC_RUNTIME_PROBE_PROCESS_H

#include "runtime/excerpt.h"
#include "runtime/protocol.h"

/* The program to run as the probe. */
struct sdc_probe_program {
	const char *path; /* NULL for the probe that is built into libsidecar */
	const char *const *arguments; /* those after the path, up to a NULL; may be NULL */
	const char *variable; /* NAME=VALUE, to add to its environment; may be NULL */
};

struct sdc_probe_process {
	struct sdc_process process; /* its ID is 0 if no probe is running */
	int parent_id; /* of the process that started it */
	int channel, output;
	struct sdc_excerpt printed;
	FILE *log; /* receives everything that the probe prints; may be NULL */
	bool reaping; /* @reaper is waiting for it to exit */
	struct sdc_thread reaper;
	unsigned linger_ms;
};

/* Returns 0 or an errno value. */
int sdc_probe_process_start(
	struct sdc_probe_process *probe, const struct sdc_probe_program *program);

/* Like sdc_message_receive(), but gives ETIMEDOUT once sdc_os_now_ms() reaches @deadline. */
int sdc_probe_process_receive(
	struct sdc_probe_process *probe, int64_t deadline, struct sdc_message *message);

/*
 * Tells the probe to exit after @linger_ms, and leaves the waiting to a thread, because a process
 * that has used CUDA takes about 0.1 s to exit. @probe must not move until
 * sdc_probe_process_stop() is called, which also ends the lingering.
 */
void sdc_probe_process_stop_later(struct sdc_probe_process *probe, unsigned linger_ms);

/* Stops the probe, if one is running, and waits a limited time for it to exit. */
void sdc_probe_process_stop(struct sdc_probe_process *probe);

#endif
