#include "cli/python_probe.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/smoke/smoke.h"

/* On Windows, python3 is usually a link to the Microsoft Store. */
#ifdef _WIN32
#define DEFAULT_INTERPRETER "python"
#else
#define DEFAULT_INTERPRETER "python3"
#endif

/*
 * Prints a NUL, the command's words, an empty string and the folders, each ending in a NUL. The
 * working folder is taken off the path, since a user's machine does not have its modules.
 */
static const char question[] = "import sys; sys.path[:] = filter(None, sys.path); "
			       "import gpu_sidecar._probe as probe; probe.describe()";

/* Splits the answer, with the folders that were @provided first. Returns the number of words. */
static size_t split_answer(struct sdc_python_probe *probe, const struct sdc_search_places *provided,
	size_t *first_folder)
{
	const struct sdc_text *text = &probe->answer.output;
	size_t count = 0;

	for (size_t at = strlen(text->data) + 1; at < text->length;
		at += strlen(text->data + at) + 1) {
		if (text->data[at]) {
			probe->words[count++] = text->data + at;
		} else if (*first_folder == 0) {
			*first_folder = ++count;
			for (size_t i = 0; i < provided->provided_count; i++)
				probe->words[count++] = provided->provided[i];
		}
	}
	return count;
}

static enum sidecar_status refuse(
	const char *interpreter, const char *cause, struct sdc_report *report)
{
	const size_t length = strlen(cause), shown = 300;

	/* A traceback ends with the error. */
	return sdc_fail(report, SIDECAR_PROBE_UNAVAILABLE, interpreter,
		"cannot run the package's Python tests: %s" SDC_FIX
		"run `pip install gpu-sidecar`, or name another interpreter with --probe",
		cause + (length > shown ? length - shown : 0));
}

enum sidecar_status sdc_python_probe_find(struct sdc_python_probe *probe, const char *interpreter,
	struct sdc_probe_settings *settings, struct sdc_report *report)
{
	const struct sdc_printed *answer = &probe->answer;
	size_t count = 0, first_folder = 0;
	int error;

	if (!interpreter)
		interpreter = getenv("SIDECAR_PYTHON");
	if (!interpreter || !interpreter[0])
		interpreter = DEFAULT_INTERPRETER;
	error = sdc_run_filter(
		(const char *const[]){ interpreter, "-c", question, NULL }, NULL, &probe->answer);
	if (error)
		return refuse(interpreter, sdc_os_error_text(error).text, report);
	probe->words = calloc(
		answer->output.length + settings->places.provided_count + 1, sizeof(*probe->words));
	if (!probe->words || answer->output.failed)
		return sdc_fail_memory(report);
	if (answer->succeeded && answer->output.data)
		count = split_answer(probe, &settings->places, &first_folder);
	if (first_folder < 2)
		return refuse(interpreter,
			answer->errors.length ? answer->errors.data : "it gave no answer", report);
	settings->probe.path = settings->places.host = probe->words[0];
	settings->probe.arguments = probe->words + 1;
	settings->places.provided = probe->words + first_folder;
	settings->places.provided_count = count - first_folder;
	return SIDECAR_OK;
}

void sdc_python_probe_free(struct sdc_python_probe *probe)
{
	sdc_printed_free(&probe->answer);
	free(probe->words);
}
