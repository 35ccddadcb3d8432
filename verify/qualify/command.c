/* Runs one of the project's commands as a shard. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/scratch.h"
#include "common/workers.h"
#include "verify/qualify/runner.h"

#define DEFAULT_TIMEOUT 3600
#define EXIT_SKIP 77 /* as in Automake and Meson */
#define SKIPS_LIMIT (4 * MIB)
#define VISIBLE "CUDA_VISIBLE_DEVICES"

struct launch {
	const char **argv, **environment;
	struct sdc_text settings; /* NAME=VALUE, each with its NUL */
	char scratch[SDC_PATH_MAX], skips[SDC_PATH_MAX];
};

/* Leaves the command one GPU, the one that the receipt names. */
static void show_one_device(struct sdc_text *settings, int ordinal)
{
	const char *visible = getenv(VISIBLE);

	for (int i = 0; visible && i < ordinal; i++) {
		visible += strcspn(visible, ",");
		visible += *visible == ',';
	}
	if (visible)
		sdc_text_printf(
			settings, VISIBLE "=%.*s%c", (int)strcspn(visible, ","), visible, 0);
	else
		sdc_text_printf(settings, VISIBLE "=%d%c", ordinal, 0);
}

static bool is_set_in(const struct sdc_text *settings, const char *variable)
{
	for (size_t at = 0; at < settings->length; at += strlen(settings->data + at) + 1) {
		if (strncmp(settings->data + at, variable, strcspn(variable, "=") + 1) == 0)
			return true;
	}
	return false;
}

static bool make_lists(struct launch *launch, const cJSON *words)
{
	const struct sdc_text *settings = &launch->settings;
	size_t count = 0;
	const cJSON *word;

	while (environ[count])
		count++;
	launch->environment = calloc(count + settings->length + 1, sizeof(char *));
	launch->argv = calloc((size_t)cJSON_GetArraySize(words) + 1, sizeof(char *));
	if (!launch->environment || !launch->argv || settings->failed)
		return false;
	count = 0;
	for (size_t at = 0; at < settings->length; at += strlen(settings->data + at) + 1)
		launch->environment[count++] = settings->data + at;
	for (char **variable = environ; *variable; variable++) {
		if (!is_set_in(settings, *variable))
			launch->environment[count++] = *variable;
	}
	count = 0;
	cJSON_ArrayForEach (word, words)
		launch->argv[count++] = word->valuestring;
	return true;
}

static enum sidecar_status prepare(struct launch *launch, const struct sdc_runner *runner,
	const struct sdc_shard *shard, uint64_t seed, struct sdc_report *report)
{
	const char *stage = runner->package.directory.path;
	enum sidecar_status status = sdc_scratch_make(launch->scratch, report);
	char path[SDC_PATH_MAX];

	if (status != SIDECAR_OK)
		return status;
	/* The command runs in another folder. */
	if (!realpath(launch->scratch, path))
		return sdc_fail_errno(report, errno, launch->scratch, "find it");
	status = sdc_join_path(launch->skips, path, "skips", report);
	if (status != SIDECAR_OK)
		return status;
	if (!realpath(stage, path))
		return sdc_fail_errno(report, errno, stage, "find it");
	sdc_text_printf(&launch->settings, "SIDECAR_STAGE=%s%c", path, 0);
	sdc_text_printf(&launch->settings, "SIDECAR_SKIPS=%s%c", launch->skips, 0);
	sdc_text_printf(&launch->settings, "SIDECAR_SEED=%" PRIu64 "%c", seed, 0);
	if (runner->scope->registry->cuda)
		show_one_device(&launch->settings, runner->settings->devices[0]);
	return make_lists(launch, shard->entry->run) ? SIDECAR_OK : sdc_fail_memory(report);
}

/* In a group of its own, so that Ctrl-C pauses the run rather than failing this shard. */
static _Noreturn void become(const struct launch *launch, const char *folder, int log, int excuses)
{
	int input = open("/dev/null", O_RDONLY | O_CLOEXEC), error;

	setpgid(0, 0);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGXFSZ, SIG_DFL);
	if (launch->argv[0] && input >= 0 && dup2(input, STDIN_FILENO) >= 0 &&
		dup2(log, STDOUT_FILENO) >= 0 && dup2(log, STDERR_FILENO) >= 0 &&
		chdir(folder) == 0)
		execvpe(launch->argv[0], (char *const *)launch->argv,
			(char *const *)launch->environment);
	error = errno;
	_exit(write(excuses, &error, sizeof(error)) < 0 ? 126 : 127);
}

/* Returns 0, or the errno value that says why the program did not start. */
static int start(const struct launch *launch, const char *folder, int log, pid_t *pid)
{
	int ends[2], error = 0;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return errno;
	*pid = fork();
	if (*pid == 0)
		become(launch, folder, log, ends[1]);
	if (*pid < 0)
		error = errno;
	sdc_os_close(&ends[1]);
	while (!error && read(ends[0], &error, sizeof(error)) < 0 && errno == EINTR)
		continue;
	sdc_os_close(&ends[0]);
	if (error && *pid > 0)
		waitpid(*pid, NULL, 0);
	return error;
}

/* Leaves it a zombie, so that its group's number cannot go to another. */
static bool ends_in_time(pid_t pid, unsigned seconds)
{
	int64_t deadline = sdc_os_now_ms() + 1000 * (int64_t)seconds;

	for (int pause = 1; sdc_os_now_ms() < deadline; pause = MIN(2 * pause, 50)) {
		siginfo_t info = { 0 };

		if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
			info.si_pid)
			return true;
		poll(NULL, 0, pause);
	}
	return false;
}

static void await(
	const struct sdc_runner *runner, pid_t pid, unsigned seconds, struct sdc_result *result)
{
	int ending = -1;
	bool in_time;

	*runner->group = pid;
	in_time = ends_in_time(pid, seconds);
	/* What it left behind would hold the GPU during the next shard. */
	kill(-pid, SIGKILL);
	kill(pid, SIGKILL);
	*runner->group = 0;
	while (waitpid(pid, &ending, 0) < 0 && errno == EINTR)
		continue;

	result->outcome = SDC_FAILED;
	if (!in_time)
		snprintf(result->cause, sizeof(result->cause),
			"the command ran past its timeout of %u s", seconds);
	else if (!WIFEXITED(ending))
		snprintf(result->cause, sizeof(result->cause), "the command died of signal %d (%s)",
			WTERMSIG(ending), strsignal(WTERMSIG(ending)));
	else if (WEXITSTATUS(ending) == 0 || WEXITSTATUS(ending) == EXIT_SKIP)
		result->outcome = WEXITSTATUS(ending) ? SDC_SKIPPED : SDC_PASSED;
	else
		snprintf(result->cause, sizeof(result->cause), "the command exited with status %d",
			WEXITSTATUS(ending));
}

static enum sidecar_status take_skips(
	const char *path, struct sdc_result *result, struct sdc_report *report)
{
	struct sdc_text text = { 0 };
	enum sidecar_status status = SIDECAR_OK;

	if (access(path, F_OK) == 0 || errno != ENOENT)
		status = sdc_read_file(path, SKIPS_LIMIT, &text, report);
	for (size_t at = 0, length; status == SIDECAR_OK && at < text.length; at += length + 1) {
		char name[512];

		length = strcspn(text.data + at, "\r\n");
		text.data[at + length] = '\0';
		sdc_printable(name, sizeof(name), text.data + at);
		if (name[0])
			sdc_text_printf(&result->skips, "%s\n", name);
	}
	sdc_text_free(&text);
	return status;
}

/* The command opens the stage by its path, so its bytes are held to the pins before and after. */
static enum sidecar_status check_stage(const struct sdc_runner *runner, struct sdc_report *report)
{
	const struct sdc_directory *first = &runner->package.directory;
	struct sdc_directory stage;
	enum sidecar_status status = sdc_directory_open(&stage, first->registry, first->path,
		"it changed during the run: leave the stage alone, in the tests too",
		first->threads, report);

	if (status == SIDECAR_OK)
		status = sdc_directory_check_sizes(&stage, report);
	if (status == SIDECAR_OK)
		status = sdc_directory_check_bytes(&stage, report);
	sdc_directory_close(&stage);
	return status;
}

enum sidecar_status sdc_run_command(const struct sdc_runner *runner, const struct sdc_shard *shard,
	FILE *log, struct sdc_result *result, struct sdc_report *report)
{
	const struct sdc_suite *suite = &runner->scope->suite;
	struct launch launch = { 0 };
	enum sidecar_status status = check_stage(runner, report);
	pid_t pid = 0;
	int error = 0;

	if (status == SIDECAR_OK)
		status = prepare(&launch, runner, shard, result->seed, report);
	if (status == SIDECAR_OK)
		error = start(&launch, suite->folder, fileno(log), &pid);
	if (error)
		status = sdc_fail(report, SIDECAR_IO_ERROR, suite->path,
			"the test %s cannot start %s: %s" SDC_FIX "install it, or correct \"run\"",
			shard->name, launch.argv[0], strerror(error));
	if (status == SIDECAR_OK) {
		await(runner, pid, shard->entry->timeout ? shard->entry->timeout : DEFAULT_TIMEOUT,
			result);
		status = take_skips(launch.skips, result, report);
	}
	if (status == SIDECAR_OK)
		status = check_stage(runner, report);
	if (status == SIDECAR_OK)
		status = sdc_scope_recheck(runner->scope, shard, report);
	sdc_scratch_remove(launch.scratch);
	sdc_text_free(&launch.settings);
	free(launch.environment);
	free(launch.argv);
	return status;
}
