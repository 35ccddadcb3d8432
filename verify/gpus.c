#include "verify/gpus.h"

#include <string.h>

#include "common/file.h"
#include "registry/system.h"
#include "runtime/probe_client.h"

void sdc_census_take(const struct sdc_trial_settings *settings, struct sdc_census *list)
{
	struct sdc_report report = SDC_REPORT_INIT;
	struct sdc_child child = { 0 };
	struct sdc_talk talk = { &child, NULL, &report, settings->timeout_ms, .file = NULL };
	enum sidecar_status status = sdc_talk_begin(
		&talk, sdc_child_start(&child, &settings->probe), settings->probe.path);
	struct sdc_message request = { .type = SDC_ASK_DEVICE };

	if (!sdc_search(&settings->outside, NULL, SDC_DRIVER_SONAME, request.text))
		request.text[0] = '\0';
	list->driver = (struct sdc_gpu){ .count = 1 };
	list->count = 0;
	talk.phase = SDC_IN_DRIVER;
	while (status == SIDECAR_OK &&
		list->count < MIN((size_t)list->driver.count, SDC_MAX_DEVICES)) {
		request.device = (int64_t)list->count;
		status = sdc_talk_ask(&talk, "starting", "the CUDA driver (cuInit)", &request, -1);
		if (list->count == 0)
			list->driver = talk.answer.gpu;
		if (status == SIDECAR_OK)
			list->gpus[list->count++] = talk.answer.gpu;
	}
	sdc_child_stop(&child);
	sdc_report_verdict(&report, &list->failure);
}

/* The version is taken from the library's file name, such as libcuda.so.580.65.06. */
const char *sdc_driver_version(const struct sdc_gpu *gpu)
{
	const char *numbers = strstr(sdc_base_name(gpu->driver_path), ".so.");

	return numbers && strspn(numbers + 4, SDC_DIGITS) >= 3 ? numbers + 4 : NULL;
}
