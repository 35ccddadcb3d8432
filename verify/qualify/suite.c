/* Reads qualify.json. */
#include "verify/qualify/suite.h"

#include <stdlib.h>
#include <string.h>

#include "common/tools/json_fields.h"
#include "registry/rows.h"

#define MAX_TIMEOUT (7 * 86400)

static const cJSON *read_paths(struct sdc_fields *fields, const cJSON *object)
{
	const cJSON *paths = sdc_field_texts(fields, object, "sources"), *path;

	cJSON_ArrayForEach (path, paths) {
		if (sdc_os_root_length(path->valuestring) ||
			strlen(path->valuestring) >= SIDECAR_NAME_SIZE)
			sdc_fields_refuse(fields,
				"the source path %.300s is absolute or over 255 bytes" SDC_FIX
				"give it from this file's folder",
				path->valuestring);
	}
	return paths;
}

static void read_test(struct sdc_fields *fields, const cJSON *item, struct sdc_suite_test *test)
{
	struct sdc_problem problem;

	sdc_fields_allow(fields, item, "a test", "name run sources timeout");
	*test = (struct sdc_suite_test){ .name = sdc_field_text(fields, item, "name") };
	if (cJSON_IsString(sdc_field(item, "run")))
		sdc_fields_refuse(fields,
			"\"run\" is a string, but no shell reads it" SDC_FIX
			"make it a list of words, as in [\"pytest\", \"tests/gpu\"]");
	test->run = sdc_field_texts(fields, item, "run");
	if (test->run && !test->run->child)
		sdc_fields_refuse(
			fields, "\"run\" is empty" SDC_FIX "give a program and its arguments");
	problem = sdc_check_test_name(test->name);
	if (test->run && problem.cause)
		sdc_fields_refuse(fields, "\"%.120s\": %s" SDC_FIX "%s", test->name, problem.cause,
			problem.fix);
	test->sources = read_paths(fields, item);
	if (sdc_field(item, "timeout"))
		test->timeout = sdc_field_whole(fields, item, "timeout", 1, MAX_TIMEOUT);
}

static void index_tests(struct sdc_fields *fields, struct sdc_suite *suite)
{
	const char *repeated;

	if (!sdc_by_name_make(
		    &suite->tests_by_name, suite->tests, suite->test_count, sizeof(*suite->tests)))
		fields->status = sdc_fail_memory(fields->report);
	repeated = sdc_by_name_repeated(&suite->tests_by_name);
	if (repeated)
		sdc_fields_refuse(
			fields, "it has two tests called %.120s" SDC_FIX "rename one", repeated);
}

static void read_suite(struct sdc_fields *fields, struct sdc_suite *suite)
{
	const cJSON *root = suite->root, *tests = NULL, *item;

	sdc_fields_format(fields, root, "sidecar-suite");
	sdc_fields_allow(fields, root, "the suite", "format format_version sources ignore tests");
	suite->sources = read_paths(fields, root);
	suite->ignore = sdc_field_texts(fields, root, "ignore");
	cJSON_ArrayForEach (item, suite->ignore) {
		if (strchr(item->valuestring, '/'))
			sdc_fields_refuse(fields,
				"\"ignore\" has %.200s, but it matches single names" SDC_FIX
				"leave out the slash",
				item->valuestring);
	}
	if (sdc_field(root, "tests"))
		tests = sdc_field_list(fields, root, "tests");
	cJSON_ArrayForEach (item, tests) {
		struct sdc_suite_test *test =
			sdc_fields_grow(fields, suite->tests, suite->test_count, sizeof(*test));

		if (!test)
			return;
		suite->tests = test;
		test += suite->test_count++;
		read_test(fields, item, test);
	}
	if (fields->status == SIDECAR_OK)
		index_tests(fields, suite);
}

enum sidecar_status sdc_suite_read(
	const char *path, struct sdc_suite *suite, struct sdc_report *report)
{
	struct sdc_fields fields = { path ? path : SDC_DEFAULT_SUITE, report, SIDECAR_OK };
	struct sdc_file_info unused;

	suite->path = fields.file;
	if (path || sdc_os_link_info(SDC_WORKING_FOLDER, suite->path, &unused) != ENOENT)
		suite->root = sdc_fields_load(&fields);
	if (suite->root)
		read_suite(&fields, suite);
	if (fields.status == SIDECAR_OK)
		sdc_parent_path(suite->folder, suite->path);
	return fields.status;
}

const struct sdc_suite_test *sdc_suite_test(const struct sdc_suite *suite, const char *name)
{
	return sdc_by_name_find(&suite->tests_by_name, name);
}

void sdc_suite_free(struct sdc_suite *suite)
{
	cJSON_Delete(suite->root);
	free(suite->tests);
	free(suite->tests_by_name.sorted);
}
