/* The rules for names, targets, text and ranks. */
#include <string.h>

#include "binary/targets.h"
#include "common/text.h"
#include "registry/names.h"
#include "tests/unit/unit.h"

TEST(good_names)
{
	static const char *const names[] = { "a", "lib/b.so.1", ".hidden", "...", "a..b",
		"with space", "caf\xc3\xa9", "\xf0\x9f\x9a\x80" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		assert_null(sdc_check_name(names[i]).cause);
}

TEST(bad_names)
{
	static const char *const names[] = { "", "/a", "a/", "a//b", ".", "./a", "..", "a/../b",
		"a/..", "C:a", "c:/a", "a\\b", "a\tb", "a\x7f", "\xc2\x85", "\xff", "\xc3",
		"\xc0\xaf", "\xed\xa0\x80", "\xf4\x90\x80\x80" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++)
		assert_non_null(sdc_check_name(names[i]).cause);
}

TEST(targets_and_devices)
{
	static const struct {
		const char *targets;
		unsigned capability;
		bool runs;
	} cases[] = {
		{ "sm_80", 80, true },
		{ "sm_80", 89, true },
		{ "sm_86", 80, false },
		{ "sm_80", 90, false },
		{ "sm_80", 75, false },
		{ "sm_90a", 90, true },
		{ "sm_100a", 103, false },
		{ "sm_100f", 103, true },
		{ "sm_100f", 120, false },
		{ "sm_103f", 100, false },
		{ "compute_90", 103, true },
		{ "compute_90", 89, false },
		{ "compute_90a", 100, false },
		{ "compute_100f", 103, true },
		{ "compute_100f", 110, false },
		{ "sm_75, sm_120", 121, true },
	};
	struct sdc_targets targets;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		assert_true(sdc_targets_parse(cases[i].targets, &targets));
		assert_int_equal(sdc_targets_run_on(&targets, cases[i].capability), cases[i].runs);
	}
}

TEST(bad_targets)
{
	static const char *const lists[] = { "", " ", "80", "sm80", "sm_8", "sm_8.0", "sm_080",
		"sm_80a", "sm_90f", "sm_90x", "sm_1000", "sm_80sm_90" };
	struct sdc_targets targets;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		assert_false(sdc_targets_parse(lists[i], &targets));
}

TEST(text_is_cut_between_characters)
{
	char out[6];

	sdc_printable(out, sizeof(out), "\xc3\xa9\xc3\xa9\xc3\xa9");
	assert_string_equal(out, "\xc3\xa9\xc3\xa9");
	sdc_printable(out, sizeof(out), "a\033b");
	assert_string_equal(out, "a\\x1b");
}

TEST(a_wrong_package_outranks_the_rest)
{
	struct sdc_report report = SDC_REPORT_INIT;
	struct sidecar_error error;

	sdc_warn(&report, SIDECAR_CONTRACT_VIOLATED, "w", "only a warning");
	assert_int_equal(sdc_report_verdict(&report, NULL), SIDECAR_OK);
	sdc_report_add(&report, SDC_ERROR, SIDECAR_NO_DRIVER, "a", "third");
	sdc_report_add(&report, SDC_ERROR, SIDECAR_IO_ERROR, "b", "second");
	assert_int_equal(sdc_report_verdict(&report, NULL), SIDECAR_IO_ERROR);
	sdc_report_add(&report, SDC_ERROR, SIDECAR_SMOKE_FAILED, "c", "first");
	sdc_report_add(&report, SDC_ERROR, SIDECAR_INTEGRITY_FAILED, "d", "as bad, but later");
	assert_int_equal(sdc_report_verdict(&report, &error), SIDECAR_SMOKE_FAILED);
	assert_string_equal(error.file, "c");
	assert_string_equal(error.message, "c: first (and 3 more: a, b, d)");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(good_names),
		cmocka_unit_test(bad_names),
		cmocka_unit_test(targets_and_devices),
		cmocka_unit_test(bad_targets),
		cmocka_unit_test(text_is_cut_between_characters),
		cmocka_unit_test(a_wrong_package_outranks_the_rest),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
