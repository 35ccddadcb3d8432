/* Starts and stops the probe's process, and collects what it prints. */
#ifndef SDC_RUNTIME_SMOKE_PROCESS_H
#define SDC_RUNTIME_SMOKE_PROCESS_H

#include "runtime/smoke/excerpt.h"
#include "runtime/smoke/protocol.h"

/* The program to run as the probe. */
struct sdc_probe_program {
	const char *path; /* NULL for the probe that is built into libsidecar */
	const char *const *arguments; /* those after the path, up to a NULL; may be NULL */
	bool one_queue; /* it asks the driver for a single queue to the GPU */
	const char *library_path; /* its LD_LIBRARY_PATH; NULL for none */
	const char *vulkan_device, *selection; /* for Vulkan, each NAME=VALUE; otherwise NULL */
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
	bool greeted; /* its first message has been read */
	struct sdc_excerpt printed;
	struct sdc_probe_log log;
	bool reaping; /* @reaper is waiting for it to exit, and its descriptors are closed */
	struct sdc_thread reaper;
	int64_t lingers_until;
};

/* Returns 0 or an errno value. */
int sdc_probe_process_start(
	struct sdc_probe_process *probe, const struct sdc_probe_program *program);

/* Like sdc_message_receive(), but gives ETIMEDOUT once sdc_os_now_ms() reaches @deadline. */
int sdc_probe_process_receive(
	struct sdc_probe_process *probe, int64_t deadline, struct sdc_message *message);

/*
 * Tells the probe to exit after @linger_ms, and leaves the waiting to a thread, because a process
 * that has used CUDA takes about 0.1 s to exit. No descriptor stays open, as the host may close
 * those. sdc_probe_process_stop() ends the lingering. With @free_gpu, the probe gives up its GPU
 * memory at once.
 */
void sdc_probe_process_stop_later(
	struct sdc_probe_process *probe, unsigned linger_ms, bool free_gpu);

/* Stops the probe, if one is running, and waits a limited time for it to exit. */
void sdc_probe_process_stop(struct sdc_probe_process *probe);

/* Each system implements the rest in its own folder, in process.c. */

/* Starts the system's default probe if @options names no program. */
int sdc_probe_process_spawn(struct sdc_process_options options, struct sdc_process *process);

/* The fix for a probe at @path, or NULL for the default one, whose start gave @error. */
const char *sdc_probe_process_start_advice(int error, const char *path);

/* Sends @message, with the file @fd unless that is -1. */
int sdc_probe_process_send(
	const struct sdc_probe_process *probe, const struct sdc_message *message, int fd);

/* Takes the message that is waiting. It is SDC_DIED if the probe has ended. */
int sdc_probe_process_read(struct sdc_probe_process *probe, struct sdc_message *message);

/* Whether the probe answers SDC_ASK_LINGER. */
extern const bool sdc_probe_confirms_lingering;

/* How long the probe gets to close the channel by itself, once the host has hung up. */
extern const unsigned sdc_probe_exit_ms;

/* After that, ends the probe and all that it has started. @closed says whether it did so. */
void sdc_probe_process_end(struct sdc_process process, bool closed);

/* Has a probe that is lingering exit now. */
void sdc_probe_process_wake(struct sdc_process process);

/* Before an exec, and before sdc_probe_process_stop(): a probe lingers on, but not as our child. */
void sdc_probe_process_leave(struct sdc_probe_process *probe);

#endif
