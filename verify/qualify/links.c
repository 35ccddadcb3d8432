#include "verify/qualify/links.h"

static bool is_listed(const struct sdc_suite *suite, const cJSON *sources, const char *target)
{
	struct sdc_report quiet = SDC_REPORT_INIT;
	char path[SDC_PATH_MAX], real[SDC_PATH_MAX];
	const cJSON *source;

	cJSON_ArrayForEach (source, sources) {
		if (sdc_join_path(path, suite->folder, source->valuestring, &quiet) == SIDECAR_OK &&
			sdc_os_real_path(path, real) == 0 && sdc_path_is_within(target, real))
			return true;
	}
	return false;
}

enum sidecar_status sdc_link_check(
	struct sdc_link_check *check, const char *link, struct sdc_report *report)
{
	const struct sdc_suite *suite = check->suite;
	char target[SDC_PATH_MAX];
	int error = sdc_os_real_path(link, target);

	if (error == ENOENT || error == ENOTDIR || error == ELOOP)
		return SIDECAR_OK;
	if (error)
		return sdc_fail_errno(report, error, link, "follow this link");
	if (sdc_path_is_within(target, check->root) || is_listed(suite, suite->sources, target))
		return SIDECAR_OK;
	if (is_listed(suite, check->own, target)) {
		check->needs_own = true;
		return SIDECAR_OK;
	}
	return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, link,
		"is a link to %s, outside the listed sources, so a change there would not make the "
		"receipt stale" SDC_FIX
		"add the link or its target to \"sources\" in %s, or its name to \"ignore\"",
		target, suite->path);
}
