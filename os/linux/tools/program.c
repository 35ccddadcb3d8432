/*
 * Starting the sidecar program, and its test commands. posix_spawn() cannot tie a child's life to
 * its parent's, so a command starts as a copy of this program, which does that and then executes
 * it.
 */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "os/os.h"

/* The copy's argv is this name, the folder, and the command. */
#define LAUNCHER "sidecar-launcher"

/* The channel closes when the command starts, or brings back the errno value of why it did not. */
static _Noreturn void exec_command(const char *folder, char **argv)
{
	int error;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (fcntl(SDC_CHILD_CHANNEL, F_SETFD, FD_CLOEXEC) == 0 && chdir(folder) == 0)
		execvp(argv[0], argv);
	error = errno;
	sdc_os_channel_send(SDC_CHILD_CHANNEL, &error, sizeof(error), -1);
	_exit(127);
}

bool sdc_os_program_start(int argc, char **argv)
{
	if (argc > 2 && strcmp(argv[0], LAUNCHER) == 0)
		exec_command(argv[1], argv + 2);
	/* If one of these were closed, a message could land in the file that took its number. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0)
			return false;
	}
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* If it were ignored, a child's exit status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	return true;
}

static const char **launcher_words(const char *const *command, const char *folder)
{
	const char **words;
	size_t count = 0;

	while (command[count])
		count++;
	words = calloc(count + 3, sizeof(*words));
	if (!words)
		return NULL;
	words[0] = LAUNCHER;
	words[1] = folder;
	memcpy(words + 2, command, count * sizeof(*words));
	return words;
}

int sdc_os_command_start(
	const struct sdc_process_options *options, const char *folder, struct sdc_process *process)
{
	const char **words = launcher_words(options->argv, folder);
	struct sdc_process_options launcher = *options;
	int ends[2] = { -1, -1 }, error = words ? sdc_os_channel_make(ends) : ENOMEM, failure = 0;

	launcher.argv = words;
	launcher.program = sdc_os_this_program;
	launcher.channel = ends[1];
	launcher.own_group = true;
	if (!error)
		error = sdc_os_process_start(&launcher, process);
	sdc_os_close(&ends[1]);
	if (!error && sdc_os_channel_receive(ends[0], &failure, sizeof(failure), NULL) == 0) {
		sdc_os_process_wait(*process, NULL);
		error = failure;
	}
	sdc_os_close(&ends[0]);
	free(words);
	return error;
}
