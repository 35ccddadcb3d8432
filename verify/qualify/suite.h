/*
 * The suite (qualify.json) lists a project's test commands, and the source paths whose changes make
 * a receipt stale.
 */
#ifndef SDC_VERIFY_QUALIFY_SUITE_H
#define SDC_VERIFY_QUALIFY_SUITE_H

#include "common/file.h"
#include "common/tools/json.h"
#include "verify/qualify/by_name.h"

#define SDC_DEFAULT_SUITE "qualify.json"

/* A test command. If @run is NULL, it adds sources or a timeout to a test of the registry. */
struct sdc_suite_test {
	const char *name; /* first, for struct sdc_by_name */
	const cJSON *run, *sources;
	unsigned timeout; /* in seconds, or 0 for the default */
};

/*
 * Initialize it to { 0 }, and free it even after a failure. Each cJSON list holds strings, and may
 * be NULL.
 */
struct sdc_suite {
	const char *path;
	char folder[SDC_PATH_MAX]; /* its paths are relative to this, and its commands run here */
	cJSON *root;
	const cJSON *sources, *ignore;
	struct sdc_suite_test *tests;
	size_t test_count;
	struct sdc_by_name tests_by_name;
};

/* A NULL @path means SDC_DEFAULT_SUITE, or an empty suite if there is no such file. */
enum sidecar_status sdc_suite_read(
	const char *path, struct sdc_suite *suite, struct sdc_report *report);

/* The entry called @name, or NULL. */
const struct sdc_suite_test *sdc_suite_test(const struct sdc_suite *suite, const char *name);

void sdc_suite_free(struct sdc_suite *suite);

#endif
