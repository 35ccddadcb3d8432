#include "runtime/smoke/process.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "runtime/gpu/vulkan.h"

/* Longer than the probe itself waits for a worker that is stuck in the driver. */
#define REAP_MS 5000

/* Returns the probe's command line, for the caller to free; or NULL if memory runs out. */
static const char **make_argv(const struct sdc_probe_program *program)
{
	const char **argv;
	size_t count = 0;

	while (program->arguments && program->arguments[count])
		count++;
	argv = calloc(count + 3, sizeof(*argv));
	if (!argv)
		return NULL;
	/* An interpreter finds its own files through argv[0], so a command keeps its real name. */
	argv[0] = program->arguments ? program->path : "sidecar-probe";
	for (size_t i = 0; i < count; i++)
		argv[i + 1] = program->arguments[i];
	argv[count + 1] = SDC_PROBE_ARGUMENT;
	return argv;
}

static int spawn(const struct sdc_probe_program *program, int channel, int output,
	struct sdc_process *process)
{
	/* The download's token is removed, since what the package prints ends up in messages. */
	const char *variables[] = { (SDC_PROBE_VARIABLE "=1"), "LD_LIBRARY_PATH", "SIDECAR_TOKEN",
		program->vulkan_device ? program->vulkan_device : SDC_VULKAN_VARIABLE,
		program->one_queue && !getenv("CUDA_DEVICE_MAX_CONNECTIONS")
			? "CUDA_DEVICE_MAX_CONNECTIONS=1"
			: program->selection,
		NULL };
	struct sdc_text library_path = { 0 };
	const char **argv = make_argv(program);
	struct sdc_process_options options = { argv, program->path, .program_fd = -1,
		.variables = variables, .input = -1, .output = output, .errors = output,
		.channel = channel, .own_group = true };
	int error;

	if (program->library_path) {
		sdc_text_printf(&library_path, "LD_LIBRARY_PATH=%s", program->library_path);
		variables[1] = library_path.data;
	}
	error = argv && !library_path.failed ? sdc_probe_process_spawn(options, process) : ENOMEM;
	sdc_text_free(&library_path);
	free(argv);
	return error;
}

int sdc_probe_process_start(
	struct sdc_probe_process *probe, const struct sdc_probe_program *program)
{
	int channel[2], output[2] = { -1, -1 }, error = sdc_os_channel_make(channel);
	struct sdc_process process = { 0 };

	if (!error)
		error = sdc_os_pipe(output, false);
	if (!error)
		error = spawn(program, channel[1], output[1], &process);
	sdc_os_close(&channel[1]);
	sdc_os_close(&output[1]);
	if (error) {
		sdc_os_close(&channel[0]);
		sdc_os_close(&output[0]);
		return error;
	}
	*probe = (struct sdc_probe_process){ process, sdc_os_process_id(), .channel = channel[0],
		.output = output[0] };
	return 0;
}

/* Reads at most 64 KiB, so that a backend that never stops printing cannot block the host. */
static void read_output(struct sdc_probe_process *probe)
{
	char buffer[4 * KIB];
	size_t got;

	for (int round = 0; probe->output >= 0 && round < 16; round++) {
		if (sdc_os_read(probe->output, buffer, sizeof(buffer), &got) != 0)
			return;
		if (got == 0)
			sdc_os_close(&probe->output);
		if (probe->log.write)
			probe->log.write(probe->log.context, buffer, got);
		sdc_excerpt_add(&probe->printed, buffer, got);
	}
}

/* Waits until the channel has a message or is closed. Reads output meanwhile. */
static int wait_for_channel(struct sdc_probe_process *probe, int64_t deadline)
{
	for (;;) {
		int64_t left = MAX(deadline - sdc_os_now_ms(), 0);
		bool ready;
		int error = sdc_os_channel_wait(probe->channel, probe->output, left, &ready);

		if (error)
			return error;
		read_output(probe);
		if (ready)
			return 0;
		if (left == 0)
			return ETIMEDOUT;
	}
}

int sdc_probe_process_receive(
	struct sdc_probe_process *probe, int64_t deadline, struct sdc_message *message)
{
	int error = wait_for_channel(probe, deadline);

	return error ? error : sdc_probe_process_read(probe, message);
}

static void close_descriptors(struct sdc_probe_process *probe)
{
	sdc_os_close(&probe->channel);
	sdc_os_close(&probe->output);
}

static void *reap(void *id)
{
	sdc_os_process_wait((struct sdc_process){ (int)(intptr_t)id }, NULL);
	return NULL;
}

void sdc_probe_process_stop_later(
	struct sdc_probe_process *probe, unsigned linger_ms, bool free_gpu)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the thread may outlive @probe. */
	void *id = (void *)(intptr_t)probe->process.id;
	struct sdc_message message = {
		.type = SDC_ASK_LINGER, .number = linger_ms, .flag = free_gpu
	};
	int error = probe->process.id == 0 ? ESRCH : sdc_message_send(probe->channel, &message, -1);

	if (!error && sdc_probe_confirms_lingering)
		error = sdc_probe_process_receive(probe, sdc_os_now_ms() + REAP_MS, &message);
	probe->reaping = !error && sdc_os_thread_start(&probe->reaper, reap, id) == 0;
	probe->lingers_until = sdc_os_now_ms() + (error ? 0 : linger_ms);
	if (probe->reaping)
		close_descriptors(probe);
	else
		sdc_probe_process_stop(probe);
}

/* Messages that are still on their way are dropped. */
static bool wait_for_hang_up(struct sdc_probe_process *probe)
{
	const int64_t deadline = sdc_os_now_ms() + sdc_probe_exit_ms;
	struct sdc_message unused;
	int error;

	sdc_os_channel_hang_up(probe->channel);
	do
		error = wait_for_channel(probe, deadline);
	while (!error && (error = sdc_message_receive(probe->channel, &unused, NULL)) == 0 &&
		sdc_os_now_ms() < deadline);
	return error == EPIPE;
}

void sdc_probe_process_stop(struct sdc_probe_process *probe)
{
	/* After a fork, the copy of the host has neither the thread nor the probe as its child. */
	const bool ours = probe->parent_id == sdc_os_process_id();

	if (probe->process.id == 0)
		return;
	/* Later on, the probe's ID may have gone to another of the host's children. */
	if (ours && sdc_os_now_ms() < probe->lingers_until &&
		!sdc_os_process_has_ended(probe->process))
		sdc_probe_process_wake(probe->process);
	if (ours && !probe->reaping)
		sdc_probe_process_end(probe->process, wait_for_hang_up(probe));
	else if (ours && !sdc_os_thread_join_within(probe->reaper, REAP_MS))
		sdc_os_process_kill(probe->process);
	close_descriptors(probe);
	probe->process.id = 0;
}
