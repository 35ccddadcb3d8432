/* Running another program. */
#include "common/tools/run_program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/file.h"

static int spawn(const char *const *argv, int input, int output, int errors, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int error = posix_spawn_file_actions_init(&actions);

	if (error)
		return error;
	error = posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (!error)
		error = posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
	if (!error && input >= 0)
		error = posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
	else if (!error)
		error = posix_spawn_file_actions_addopen(
			&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (!error)
		error = posix_spawnp(pid, argv[0], &actions, NULL, (char *const *)argv, environ);
	posix_spawn_file_actions_destroy(&actions);
	return error;
}

static void drain(int fd, struct sdc_text *text)
{
	char buffer[4 * KIB];
	ssize_t got;

	sdc_text_append(text, "", 0);
	while ((got = read(fd, buffer, sizeof(buffer))) != 0) {
		if (got > 0)
			sdc_text_append(text, buffer, (size_t)got);
		else if (errno != EINTR)
			break;
	}
}

/* With -1 for @errors, they go to @output too. */
static int run(
	const char *const *argv, int input, int errors, struct sdc_text *output, bool *succeeded)
{
	int ends[2], status, error;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	error = spawn(argv, input, ends[1], errors >= 0 ? errors : ends[1], &pid);
	sdc_close(&ends[1]);
	if (!error)
		drain(ends[0], output);
	sdc_close(&ends[0]);
	if (error)
		return error;
	while (waitpid(pid, &status, 0) < 0) {
		if (errno != EINTR)
			return errno;
	}
	*succeeded = WIFEXITED(status) && WEXITSTATUS(status) == 0;
	return output->failed ? ENOMEM : 0;
}

int sdc_run_program(const char *const *argv, struct sdc_text *output, bool *succeeded)
{
	return run(argv, -1, -1, output, succeeded);
}

static void join_lines(struct sdc_text *text)
{
	for (size_t i = 0; i < text->length; i++) {
		if ((unsigned char)text->data[i] < ' ')
			text->data[i] = ' ';
	}
	while (text->length > 0 && text->data[text->length - 1] == ' ')
		text->data[--text->length] = '\0';
}

/* Only one of the three streams is a pipe, so neither side can wait for the other. */
int sdc_run_filter(
	const char *const *argv, const struct sdc_text *input, struct sdc_printed *printed)
{
	int in = memfd_create("input", MFD_CLOEXEC);
	int errors = in < 0 ? -1 : memfd_create("errors", MFD_CLOEXEC);
	int error = errors < 0 ? errno : 0;

	sdc_printed_free(printed);
	if (!error && input)
		error = sdc_write_at(in, input->data, input->length, 0);
	if (!error)
		error = run(argv, in, errors, &printed->output, &printed->succeeded);
	if (!error && lseek(errors, 0, SEEK_SET) != 0)
		error = errno;
	if (!error) {
		drain(errors, &printed->errors);
		join_lines(&printed->errors);
	}
	sdc_close(&in);
	sdc_close(&errors);
	return !error && printed->errors.failed ? ENOMEM : error;
}

void sdc_printed_free(struct sdc_printed *printed)
{
	sdc_text_free(&printed->output);
	sdc_text_free(&printed->errors);
	*printed = (struct sdc_printed){ 0 };
}
