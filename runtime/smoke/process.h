/* Starts and stops the probe's process, and collects what it prints. */
#ifndef SDC_RUNTIME_SMOKE_PROCESS_H
#define SDC_RUNTIME_SMOKE_PROCESS_H

#include "runtime/smoke/excerpt.h"
#include "runtime/smoke/protocol.h"

/* The program to run as the probe. */
struct sdc_probe_program {
	const char *path; /* NULL for the probe that is built into libsidecar */
	const char *const *arguments; /* those after the path, up to a NULL; may be NULL */
	const char *variable; /* NAME=VALUE, to add to its environment; may be NULL */
};

/* Receives everything that a probe prints, unless @write is NULL. */
struct sdc_probe_log {
	void (*write)(void *context, const char *bytes, size_t size);
	void *context;
};

struct sdc_probe_process {
	struct sdc_process process; /* its ID is 0 if no probe is running */
	int parent_id; /* of the process that started it */
	int server_id; /* on Windows, of the process that answers: a launcher may be in between */
	int channel, output;
	struct sdc_excerpt printed;
	struct sdc_probe_log log;
	bool reaping; /* @reaper is waiting for it to exit */
	struct sdc_thread reaper;
	unsigned linger_ms;
};

/* Returns 0 or an errno value. */
int sdc_probe_process_start(
	struct sdc_probe_process *probe, const struct sdc_probe_program *program);

/* Waits until the channel closes or, if @for_message, has a message. Reads output meanwhile. */
int sdc_probe_process_wait(struct sdc_probe_process *probe, bool for_message, int64_t deadline);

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

/* Each system implements the rest in its own folder, in probe_start.c. */

/* Starts the system's default probe if @options names no program. */
int sdc_probe_process_spawn(struct sdc_process_options options, struct sdc_process *process);

/* The fix for a probe at @path, or NULL for the default one, whose start gave @error. */
const char *sdc_probe_process_start_advice(int error, const char *path);

/* Sends @message, with the file @fd unless that is -1. */
int sdc_probe_process_send(
	const struct sdc_probe_process *probe, const struct sdc_message *message, int fd);

/* Takes the message that is waiting. It is SDC_DIED if the probe has ended. */
int sdc_probe_process_read(struct sdc_probe_process *probe, struct sdc_message *message);

/* How long the probe gets to close the channel by itself, once the host has hung up. */
extern const unsigned sdc_probe_exit_ms;

/* After that, ends the probe and all that it has started. @closed says whether it did so. */
void sdc_probe_process_end(const struct sdc_probe_process *probe, bool closed);

#endif
