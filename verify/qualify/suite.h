/* The suite: the source paths that a receipt is bound to, and the project's own test commands. */
#ifndef SDC_VERIFY_QUALIFY_SUITE_H
#define SDC_VERIFY_QUALIFY_SUITE_H

#include "common/file.h"
#include "common/tools/json.h"

#define SDC_DEFAULT_SUITE "qualify.json"

/* A command; or, with no @run, more about one of the registry's tests. */
struct sdc_suite_test {
	const char *name;
	const cJSON *run, *sources;
	unsigned timeout; /* in seconds; 0: the default */
};

/* Start it as { 0 }, and free it in every case. Each list holds strings, and may be NULL. */
struct sdc_suite {
	const char *path;
	char folder[SDC_PATH_MAX]; /* where its paths start and its commands run */
	cJSON *root;
	const cJSON *sources, *ignore;
	struct sdc_suite_test *tests;
	size_t test_count;
};

/* A NULL @path means SDC_DEFAULT_SUITE, or an empty suite if there is no such file. */
enum sidecar_status sdc_suite_read(
	const char *path, struct sdc_suite *suite, struct sdc_report *report);

/* NULL if there is none. */
const struct sdc_suite_test *sdc_suite_test(const struct sdc_suite *suite, const char *name);

void sdc_suite_free(struct sdc_suite *suite);

#endif
