#include "runtime/probe_client.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"

/* Roughly the GPU memory that cuBLAS needs to start. */
#define LITTLE_MEMORY (256 * MIB)

/* A backend that lacks GPU memory or a file often just crashes, so the message mentions both. */
static void add_circumstances(
	const struct sdc_talk *talk, enum sidecar_status status, struct sdc_text *text)
{
	if (status != SIDECAR_SMOKE_CRASHED && status != SIDECAR_SMOKE_FAILED &&
		status != SIDECAR_DEVICE_BUSY)
		return;
	if (talk->total_memory)
		sdc_text_printf(text, " (the GPU had %" PRIu64 " of %" PRIu64 " MiB free)",
			talk->free_memory / MIB, talk->total_memory / MIB);
	if (talk->folder_problem && talk->folder_problem[0])
		sdc_text_printf(text, " (%s)", talk->folder_problem);
}

static enum sidecar_status refuse(
	struct sdc_talk *talk, enum sidecar_status status, const char *cause, const char *fix)
{
	struct sdc_excerpt_text printed = sdc_excerpt_text(&talk->child->printed);
	struct sdc_text text = { 0 };

	sdc_text_printf(&text, "%s%s", cause, talk->note);
	add_circumstances(talk, status, &text);
	if (printed.text[0])
		sdc_text_printf(&text, " (it printed: %s)", printed.text);
	sdc_report_add(talk->report, SDC_ERROR, status, talk->file, "%s" SDC_FIX "%s",
		text.failed ? cause : text.data, fix);
	sdc_text_free(&text);
	return status;
}

/* The status and the advice for a probe that has crashed or hung. */
struct diagnosis {
	enum sidecar_status status;
	char fix[256];
};

static struct diagnosis diagnose_package(
	const struct sdc_talk *talk, bool hung, struct sdc_process_end end)
{
	struct diagnosis diagnosis = { hung ? SIDECAR_SMOKE_TIMEOUT : SIDECAR_SMOKE_CRASHED,
		"correct the backend, or report this to its makers" };

	if (hung && talk->compiling)
		return (struct diagnosis){
			diagnosis.status,
			"the driver was compiling its PTX for this GPU: allow more time with "
			"--timeout or the timeout_ms option, or use a package with a cubin for it"
		};
	if (strstr(talk->child->printed.start, "ASan runtime does not come first"))
		return (struct diagnosis){ SIDECAR_PROBE_UNAVAILABLE,
			"it was built with ASan, so open it with SIDECAR_SELF_PROBE from a host "
			"that was too, or name that host with --probe" };
	if (end.illegal_instruction)
		snprintf(diagnosis.fix, sizeof(diagnosis.fix),
			"use a build for this CPU's instruction set (%s), unless the backend has "
			"trapped on purpose",
			sdc_os_cpu_description());
	else if (!hung && talk->total_memory && talk->free_memory < LITTLE_MEMORY)
		snprintf(diagnosis.fix, sizeof(diagnosis.fix),
			"the GPU is nearly full, so stop what fills it, or choose another");
	return diagnosis;
}

static struct diagnosis diagnose(const struct sdc_talk *talk, bool hung, struct sdc_process_end end)
{
	if (talk->phase == SDC_IN_PACKAGE)
		return diagnose_package(talk, hung, end);
	if (talk->phase == SDC_IN_DRIVER)
		return (struct diagnosis){ SIDECAR_DRIVER_FAILED, "check nvidia-smi and dmesg" };
	if (talk->hosted)
		return (struct diagnosis){ SIDECAR_PROBE_UNAVAILABLE,
			"check LD_PRELOAD and the limits on processes and memory, and that the "
			"program calls sidecar_serve_probe() first" };
	return (struct diagnosis){ SIDECAR_PROBE_UNAVAILABLE,
		"check LD_PRELOAD and the limits on processes and memory" };
}

/* Reports a probe that timed out, died or sent an unexpected message. */
static enum sidecar_status report_no_answer(struct sdc_talk *talk, int error)
{
	bool died = !error && talk->answer.type == SDC_DIED;
	struct sdc_process_end end = died ? talk->answer.end : (struct sdc_process_end){ 0 };
	struct diagnosis diagnosis = diagnose(talk, error == ETIMEDOUT, end);
	char how[192] = "stopped answering", cause[700];

	talk->broken = true;
	if (error && error != ETIMEDOUT && error != EPIPE && error != EPROTO)
		return sdc_fail_errno(talk->report, error, talk->file, "read the probe's answer");
	if (error == ETIMEDOUT)
		snprintf(how, sizeof(how), "ran past its timeout of %u ms", talk->timeout_ms);
	else if (end.signal)
		snprintf(how, sizeof(how), "died of signal %d (%s)", end.signal,
			sdc_os_signal_text(end.signal).text);
	else if (died)
		snprintf(how, sizeof(how), "exited with status %d", end.code);
	snprintf(cause, sizeof(cause), "the probe %s while %s", how, talk->doing);
	return refuse(talk, diagnosis.status, cause, diagnosis.fix);
}

/* Serves SDC_WANT_FILE. The time that hashing the file takes does not count against the probe. */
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
		sdc_message_send(talk->child->channel, &message, fd);
	sdc_os_close(&fd);
	talk->deadline += sdc_os_now_ms() - began;
	return status;
}

static enum sidecar_status receive_answer(struct sdc_talk *talk, enum sdc_message_type expected)
{
	for (;;) {
		int error = sdc_child_receive(talk->child, talk->deadline, &talk->answer);
		enum sidecar_status status;

		if (!error && talk->answer.type == expected)
			break;
		if (error || talk->answer.type != SDC_WANT_FILE || !talk->contents)
			return report_no_answer(talk, error);
		/* A test that requests files in a loop must still time out. */
		if (sdc_os_now_ms() > talk->deadline)
			return report_no_answer(talk, ETIMEDOUT);
		status = send_file(talk);
		if (status != SIDECAR_OK)
			return status;
	}
	if (talk->answer.status != SIDECAR_OK)
		return refuse(talk, talk->answer.status, talk->answer.text, talk->answer.fix);
	return SIDECAR_OK;
}

enum sidecar_status sdc_talk_begin(struct sdc_talk *talk, int start_error, const char *path)
{
	enum sidecar_status status;

	if (start_error)
		return sdc_fail(talk->report, SIDECAR_PROBE_UNAVAILABLE, talk->file,
			"cannot start the probe%s%s: %s" SDC_FIX "%s", path ? " " : "",
			path ? path : "", sdc_os_error_text(start_error).text,
			path ? "install sidecar-probe there"
			     : "mount /proc and check ulimit, or where programs may not start from "
			       "memory, install sidecar-probe and give its path");
	if (talk->timeout_ms == 0)
		talk->timeout_ms = SDC_DEFAULT_TIMEOUT_MS;
	talk->deadline = sdc_os_now_ms() + talk->timeout_ms;
	talk->phase = SDC_STARTING;
	snprintf(talk->doing, sizeof(talk->doing), "starting");
	talk->hosted = path;
	status = receive_answer(talk, SDC_HELLO);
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
	int error = request ? sdc_message_send(talk->child->channel, request, fd) : 0;

	snprintf(talk->doing, sizeof(talk->doing), "%s %s", doing, object);
	if (error && error != EPIPE) {
		talk->broken = true;
		return sdc_fail_errno(talk->report, error, talk->file, "reach the probe");
	}
	return receive_answer(talk, SDC_ANSWER);
}
