/* The host's side of the conversation with one probe. */
#include "runtime/probe_client.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "common/file.h"
#include "common/workers.h"

/* About what cuBLAS takes to start. */
#define LITTLE_MEMORY (256 * MIB)

/* What a backend lacks often shows only as a crash, or as an error number of its own. */
static void add_circumstances(
	const struct sdc_talk *talk, enum sidecar_status status, struct sdc_text *text)
{
	if (status != SIDECAR_SMOKE_CRASHED && status != SIDECAR_SMOKE_FAILED &&
		status != SIDECAR_DEVICE_BUSY)
		return;
	if (talk->all_memory)
		sdc_text_printf(text, " (the GPU had %" PRIu64 " of %" PRIu64 " MiB free)",
			talk->free_memory / MIB, talk->all_memory / MIB);
	if (talk->folder_lack && talk->folder_lack[0])
		sdc_text_printf(text, " (%s)", talk->folder_lack);
}

static enum sidecar_status refuse(
	struct sdc_talk *talk, enum sidecar_status status, const char *cause)
{
	struct sdc_excerpt_text printed = sdc_excerpt_text(&talk->child->printed);
	struct sdc_text text = { 0 };

	sdc_text_printf(&text, "%s%s", cause, talk->note);
	add_circumstances(talk, status, &text);
	if (printed.text[0])
		sdc_text_printf(&text, " (it printed: %s)", printed.text);
	sdc_report_add(
		talk->report, SDC_ERROR, status, talk->file, "%s", text.failed ? cause : text.data);
	sdc_text_free(&text);
	return status;
}

struct blame {
	enum sidecar_status status;
	char fix[256];
};

static struct blame blame_package(const struct sdc_talk *talk, bool hung, int signal)
{
	struct blame blame = { hung ? SIDECAR_SMOKE_TIMEOUT : SIDECAR_SMOKE_CRASHED,
		"correct the backend, or report this to its makers" };

	if (hung && talk->compiling)
		return (struct blame){
			blame.status,
			"the driver was compiling its PTX for this GPU: allow more time with "
			"--timeout or the timeout_ms option, or use a package with a cubin for it"
		};
	if (strstr(talk->child->printed.start, "ASan runtime does not come first"))
		return (struct blame){ SIDECAR_PROBE_UNAVAILABLE,
			"it was built with ASan, so open it with SIDECAR_SELF_PROBE from a host "
			"that "
			"was too, or name that host with --probe" };
	if (signal == SIGILL)
		snprintf(blame.fix, sizeof(blame.fix),
			"use a build for this CPU's instruction set (%s), unless the backend has "
			"trapped on purpose",
			sdc_os_cpu_description());
	else if (!hung && talk->all_memory && talk->free_memory < LITTLE_MEMORY)
		snprintf(blame.fix, sizeof(blame.fix),
			"the GPU is nearly full, so stop what fills it, or choose another");
	return blame;
}

static struct blame find_blame(const struct sdc_talk *talk, bool hung, int signal)
{
	if (talk->phase == SDC_IN_PACKAGE)
		return blame_package(talk, hung, signal);
	if (talk->phase == SDC_IN_DRIVER)
		return (struct blame){ SIDECAR_DRIVER_FAILED, "check nvidia-smi and dmesg" };
	if (talk->hosted)
		return (struct blame){ SIDECAR_PROBE_UNAVAILABLE,
			"check LD_PRELOAD and the limits on processes and memory, and that the "
			"program calls sidecar_serve_probe() first" };
	return (struct blame){ SIDECAR_PROBE_UNAVAILABLE,
		"check LD_PRELOAD and the limits on processes and memory" };
}

/* The probe timed out, died, or said something that makes no sense. */
static enum sidecar_status lost(struct sdc_talk *talk, int error)
{
	bool died = !error && talk->answer.type == SDC_DIED;
	int ending = (int)talk->answer.number;
	int signal = died && WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
	struct blame blame = find_blame(talk, error == ETIMEDOUT, signal);
	char how[96] = "stopped answering", text[700];

	talk->broken = true;
	if (error && error != ETIMEDOUT && error != EPIPE && error != EPROTO)
		return sdc_fail_errno(talk->report, error, talk->file, "hear the probe");
	if (error == ETIMEDOUT)
		snprintf(how, sizeof(how), "ran past its timeout of %u ms", talk->timeout_ms);
	else if (signal)
		snprintf(how, sizeof(how), "died of signal %d (%s)", signal, strsignal(signal));
	else if (died)
		snprintf(how, sizeof(how), "exited with status %d", WEXITSTATUS(ending));
	snprintf(text, sizeof(text), "the probe %s while %s; %s", how, talk->doing, blame.fix);
	return refuse(talk, blame.status, text);
}

static enum sidecar_status send_file(struct sdc_talk *talk)
{
	const struct sdc_file *file =
		sdc_registry_file(talk->contents->registry, talk->answer.name);
	struct sdc_message message = { .type = SDC_FILE, .number = file ? file->size : 0 };
	enum sidecar_status status = SIDECAR_OK;
	int64_t began = sdc_os_now_ms();
	int fd = -1;

	if (file)
		status = sdc_contents_fetch(talk->contents, file, &fd, talk->report);
	if (status == SIDECAR_OK)
		sdc_message_send(talk->child->socket, &message, fd);
	sdc_os_close(&fd);
	talk->deadline += sdc_os_now_ms() - began;
	return status;
}

static enum sidecar_status hear(struct sdc_talk *talk, enum sdc_message_type expected)
{
	for (;;) {
		int error = sdc_child_receive(talk->child, talk->deadline, &talk->answer);
		enum sidecar_status status;

		if (!error && talk->answer.type == expected)
			break;
		if (error || talk->answer.type != SDC_WANT_FILE || !talk->contents)
			return lost(talk, error);
		/* A backend that keeps asking must still meet the deadline. */
		if (sdc_os_now_ms() > talk->deadline)
			return lost(talk, ETIMEDOUT);
		status = send_file(talk);
		if (status != SIDECAR_OK)
			return status;
	}
	if (talk->answer.status != SIDECAR_OK)
		return refuse(talk, talk->answer.status, talk->answer.text);
	return SIDECAR_OK;
}

enum sidecar_status sdc_talk_begin(struct sdc_talk *talk, int start_error, const char *path)
{
	enum sidecar_status status;
	char buffer[128];

	if (start_error)
		return sdc_fail(talk->report, SIDECAR_PROBE_UNAVAILABLE, talk->file,
			"cannot start the probe%s%s: %s" SDC_FIX "%s", path ? " " : "",
			path ? path : "", strerror_r(start_error, buffer, sizeof(buffer)),
			path ? "install sidecar-probe there"
			     : "mount /proc and check ulimit, or where programs may not start from "
			       "memory, install sidecar-probe and give its path");
	if (talk->timeout_ms == 0)
		talk->timeout_ms = SDC_DEFAULT_TIMEOUT_MS;
	talk->deadline = sdc_os_now_ms() + talk->timeout_ms;
	talk->phase = SDC_STARTING;
	snprintf(talk->doing, sizeof(talk->doing), "starting");
	talk->hosted = path;
	status = hear(talk, SDC_HELLO);
	talk->hosted = talk->answer.flag;
	if (status == SIDECAR_OK &&
		(talk->answer.number != SDC_PROTOCOL ||
			strcmp(talk->answer.text, SIDECAR_VERSION) != 0))
		return sdc_fail(talk->report, SIDECAR_PROBE_UNAVAILABLE, talk->file,
			"the probe is from sidecar %.20s, not from this build of %s" SDC_FIX
			"install the one that was built with this library",
			talk->answer.text, SIDECAR_VERSION);
	return status;
}

enum sidecar_status sdc_talk_ask(struct sdc_talk *talk, const char *doing, const char *object,
	const struct sdc_message *request, int fd)
{
	int error = request ? sdc_message_send(talk->child->socket, request, fd) : 0;

	snprintf(talk->doing, sizeof(talk->doing), "%s %s", doing, object);
	if (error && error != EPIPE) {
		talk->broken = true;
		return sdc_fail_errno(talk->report, error, talk->file, "reach the probe");
	}
	return hear(talk, SDC_ANSWER);
}
