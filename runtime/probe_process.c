/* The probe as a process. It is spawned: a fork of a host with threads or CUDA is not safe. */
#include "runtime/probe_process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"
#include "common/workers.h"

/* Longer than the probe itself waits for a worker that will not die. */
#define EXIT_TIMEOUT_MS 5000

SDC_EMBED(sdc_probe_bytes, SDC_PROBE_PROGRAM);

/* Free @words in every case. */
struct command {
	const char *path;
	const char **words, **environment;
};

static size_t count_words(const char *const *words)
{
	size_t count = 0;

	while (words && words[count])
		count++;
	return count;
}

/* An interpreter finds its own files by its name, so a command keeps that. */
static int make_command(struct command *command, const struct sdc_probe_program *program)
{
	size_t arguments = count_words(program->arguments);
	size_t variables = count_words((const char *const *)environ);
	const char **next = command->words = calloc(arguments + variables + 5, sizeof(*next));

	if (!next)
		return ENOMEM;
	*next++ = program->arguments ? program->path : "sidecar-probe";
	for (size_t i = 0; program->arguments && i < arguments; i++)
		*next++ = program->arguments[i];
	*next++ = SDC_PROBE_ARGUMENT;
	command->environment = ++next;
	*next++ = SDC_PROBE_VARIABLE "=1";
	for (size_t i = 0; i < variables; i++)
		*next++ = environ[i];
	return 0;
}

static int spawn_with(posix_spawn_file_actions_t *actions, const struct command *command,
	int socket, int output, pid_t *pid)
{
	posix_spawnattr_t attributes;
	sigset_t all, none;
	int error = posix_spawn_file_actions_adddup2(actions, socket, SDC_PROBE_SOCKET);

	for (int fd = STDOUT_FILENO; !error && fd <= STDERR_FILENO; fd++)
		error = posix_spawn_file_actions_adddup2(actions, output, fd);
	if (!error)
		error = posix_spawn_file_actions_addopen(
			actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!error)
		error = posix_spawnattr_init(&attributes);
	if (error)
		return error;
	/* It inherits neither the host's signal settings nor the terminal's Ctrl-C. */
	sigfillset(&all);
	sigemptyset(&none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes,
		POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
	error = posix_spawn(pid, command->path, actions, &attributes, (char *const *)command->words,
		(char *const *)command->environment);
	posix_spawnattr_destroy(&attributes);
	return error;
}

static int spawn(const struct command *command, int socket, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	error = spawn_with(&actions, command, socket, output, pid);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

int sdc_child_start(struct sdc_child *child, const struct sdc_probe_program *program)
{
	int sockets[2] = { -1, -1 }, output[2] = { -1, -1 }, built_in = -1;
	char unpacked[32];
	struct command command = { .path = program->path ? program->path : unpacked };
	int error = make_command(&command, program);
	pid_t pid = 0;

	if (!error && !program->path)
		error = sdc_os_sealed_make("probe", sdc_probe_bytes,
			(size_t)(sdc_probe_bytes_end - sdc_probe_bytes), true, &built_in);
	if (!error &&
		(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) != 0 ||
			pipe2(output, O_CLOEXEC) != 0 ||
			fcntl(output[0], F_SETFL, O_NONBLOCK) != 0))
		error = errno;
	for (size_t i = 0; !error && i < 2; i++) {
		error = sdc_os_move_high(&sockets[i]);
		error = error ? error : sdc_os_move_high(&output[i]);
	}
	snprintf(unpacked, sizeof(unpacked), "/proc/self/fd/%d", built_in);
	if (!error)
		error = spawn(&command, sockets[1], output[1], &pid);
	free(command.words);
	sdc_os_close(&built_in);
	sdc_os_close(&sockets[1]);
	sdc_os_close(&output[1]);
	if (error) {
		sdc_os_close(&sockets[0]);
		sdc_os_close(&output[0]);
		return error;
	}
	*child = (struct sdc_child){
		.pid = pid, .parent = getpid(), .socket = sockets[0], .output = output[0]
	};
	return 0;
}

/* Takes a pipe's worth at most, so that a backend that never stops printing cannot hold us here. */
static void take_output(struct sdc_child *child)
{
	char buffer[4 * KIB];

	for (int round = 0; child->output >= 0 && round < 16; round++) {
		ssize_t got = read(child->output, buffer, sizeof(buffer));

		if (got == 0)
			sdc_os_close(&child->output);
		if (got <= 0)
			return;
		if (child->log)
			fwrite(buffer, 1, (size_t)got, child->log);
		sdc_excerpt_add(&child->printed, buffer, (size_t)got);
	}
}

/* Waits for @events on the socket, or for its end, and takes the probe's output meanwhile. */
static int await(struct sdc_child *child, short events, int64_t deadline)
{
	for (;;) {
		struct pollfd fds[] = { { child->socket, events, 0 },
			{ child->output, POLLIN, 0 } };
		int64_t left = MAX(deadline - sdc_os_now_ms(), 0);

		if (poll(fds, ARRAY_LEN(fds), (int)MIN(left, INT_MAX)) < 0 && errno != EINTR)
			return errno;
		take_output(child);
		if (fds[0].revents)
			return 0;
		if (left == 0)
			return ETIMEDOUT;
	}
}

int sdc_child_receive(struct sdc_child *child, int64_t deadline, struct sdc_message *message)
{
	int error = await(child, POLLIN, deadline);

	return error ? error : sdc_message_receive(child->socket, message, NULL);
}

/* The host may have reaped the probe itself, or ignore SIGCHLD: then there is no such child. */
static void *reap(void *context)
{
	struct sdc_child *child = context;

	shutdown(child->socket, SHUT_WR);
	if (await(child, 0, sdc_os_now_ms() + EXIT_TIMEOUT_MS) != 0) {
		if (waitpid(child->pid, NULL, WNOHANG) != 0)
			return NULL;
		kill(child->pid, SIGKILL);
	}
	while (waitpid(child->pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return NULL;
}

void sdc_child_dismiss(struct sdc_child *child)
{
	if (child->pid == 0)
		return;
	child->reaping = sdc_os_thread_start(&child->reaper, reap, child) == 0;
	if (!child->reaping)
		sdc_child_stop(child);
}

void sdc_child_stop(struct sdc_child *child)
{
	if (child->pid == 0)
		return;
	/* A fork of the host has neither the thread nor the child. */
	if (child->parent == getpid()) {
		if (child->reaping)
			sdc_os_thread_join(child->reaper);
		else
			reap(child);
	}
	sdc_os_close(&child->socket);
	sdc_os_close(&child->output);
	child->pid = 0;
}
