/* Runs the tests of a SIDECAR_PYTHON package, in a probe that is a Python interpreter. */
#include <stdlib.h>
#include <string.h>

#include <sidecar_test.h>

#include "common/text.h"
#include "runtime/probe/probe.h"

static sdc_python_runner *run_in_python;
static char test_file[SIDECAR_NAME_SIZE];

/* As sidecar_python_call.libraries. The count includes the NULL. */
static char **libraries;
static size_t string_count;

void sdc_python_set_runner(sdc_python_runner *runner)
{
	run_in_python = runner;
}

/* Replaces the NULL at the end with @text, unless that is NULL, and adds a new one. */
static bool append(const char *text)
{
	char **grown = sdc_grow(libraries, string_count, sizeof(*libraries));

	if (!grown)
		return false;
	libraries = grown;
	libraries[string_count++] = NULL;
	if (text)
		libraries[string_count - 2] = strdup(text);
	return !text || libraries[string_count - 2];
}

void sdc_python_begin(const struct sdc_message *request, struct sdc_message *answer)
{
	if (!run_in_python)
		sdc_refuse(answer, SIDECAR_PROBE_UNAVAILABLE,
			"its tests are in %s, and the probe is not a Python interpreter" SDC_FIX
			"open it with the Python module gpu_sidecar",
			request->name);
	else if (!append(NULL))
		sdc_refuse_memory(answer);
	else
		memcpy(test_file, request->name, sizeof(test_file));
}

bool sdc_python_is_used(void)
{
	return test_file[0];
}

void sdc_python_add_library(const char *name, const char *path, struct sdc_message *answer)
{
	if (sdc_python_is_used() && !(append(name) && append(path)))
		sdc_refuse_memory(answer);
}

/* NOLINTNEXTLINE(readability-non-const-parameter): Python writes to @out. */
int sdc_python_call(const char *function, struct sidecar_test *test, double *out, size_t *count,
	struct sdc_message *answer)
{
	struct sidecar_python_call call = { sizeof(call), test_file, function, test,
		(const char *const *)libraries, out, *count, 0, SIDECAR_PROBE_UNAVAILABLE,
		"Python did not finish the test", "install gpu-sidecar again" };

	test->size = sizeof(*test);
	run_in_python(&call);
	*count = call.count;
	if (call.status != SIDECAR_OK)
		sdc_refuse(answer, (enum sidecar_status)call.status, "%.511s" SDC_FIX "%.255s",
			call.cause, call.fix);
	return call.result;
}
