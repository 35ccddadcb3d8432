#include "runtime/smoke/process.h"

#include <stdlib.h>

#include "common/util.h"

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
	const char *const variables[] = { SDC_PROBE_VARIABLE "=1", program->variable, NULL };
	const char **argv = make_argv(program);
	struct sdc_process_options options = { argv, program->path, .program_fd = -1,
		.variables = variables, .input = -1, .output = output, .errors = output,
		.channel = channel, .own_group = true };
	int error = argv ? sdc_probe_process_spawn(options, process) : ENOMEM;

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

int sdc_probe_process_wait(struct sdc_probe_process *probe, bool for_message, int64_t deadline)
{
	for (;;) {
		int64_t left = MAX(deadline - sdc_os_now_ms(), 0);
		bool ready;
		int error = sdc_os_channel_wait(
			probe->channel, for_message, probe->output, left, &ready);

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
	int error = sdc_probe_process_wait(probe, true, deadline);

	return error ? error : sdc_probe_process_read(probe, message);
}

static void *reap(void *context)
{
	struct sdc_probe_process *probe = context;

	if (probe->linger_ms > 0)
		sdc_probe_process_wait(probe, true, sdc_os_now_ms() + probe->linger_ms);
	sdc_os_channel_hang_up(probe->channel);
	sdc_probe_process_end(probe,
		sdc_probe_process_wait(probe, false, sdc_os_now_ms() + sdc_probe_exit_ms) == 0);
	return NULL;
}

void sdc_probe_process_stop_later(struct sdc_probe_process *probe, unsigned linger_ms)
{
	const struct sdc_message linger = { .type = SDC_ASK_LINGER, .number = linger_ms };

	if (probe->process.id == 0)
		return;
	if (linger_ms > 0 && sdc_message_send(probe->channel, &linger, -1) == 0)
		probe->linger_ms = linger_ms;
	probe->reaping = sdc_os_thread_start(&probe->reaper, reap, probe) == 0;
	if (!probe->reaping)
		sdc_probe_process_stop(probe);
}

void sdc_probe_process_stop(struct sdc_probe_process *probe)
{
	if (probe->process.id == 0)
		return;
	/* After a fork, the copy of the host has neither the thread nor the probe as its child. */
	if (probe->parent_id == sdc_os_process_id()) {
		sdc_os_channel_hang_up(probe->channel);
		if (probe->reaping)
			sdc_os_thread_join(probe->reaper);
		else
			reap(probe);
	}
	sdc_os_close(&probe->channel);
	sdc_os_close(&probe->output);
	probe->process.id = 0;
}
