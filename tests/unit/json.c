/* JSON that cJSON alone would let through, and JSON that must not be refused. */
#include "common/tools/json.h"

#include <string.h>

#include "tests/unit/unit.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static struct sidecar_error parse(const char *source)
{
	struct sdc_report report = SDC_REPORT_INIT;
	struct sdc_text text = { 0 };
	enum sidecar_status status;
	cJSON *json;

	sdc_text_append(&text, source, strlen(source));
	status = sdc_json_parse(&text, "f", SIDECAR_UNREADABLE_INPUT, &json, &report);
	assert_int_equal(status, report.verdict.status);
	assert_int_equal(json != NULL, status == SIDECAR_OK);
	cJSON_Delete(json);
	sdc_text_free(&text);
	return report.verdict;
}

TEST(accepted)
{
	static const char *const texts[] = {
		(BYTE_ORDER_MARK "{\r\n\"a\": 1\r\n}\r\n"),
		"[{\"a\": 1}, {\"a\": {\"a\": 1, \"A\": 2}}]",
		"[0, -0, 0.5, 1e-4, 1E+05, 10, 9007199254740.0, 0.1000000000000000055511]",
		"[1735140888123456, -9007199254740992, 18446744073709551616, 1735140888123456.0]",
		"[1.7976931348623157e308, 1.735140888123456e15, 1e23]",
		"[\"\\\\u0000\", \"\\\"01:\", \"\\u00e9\\ud83d\\ude00\", \"\xc3\xa9\"]",
	};

	for (size_t i = 0; i < ARRAY_LEN(texts); i++)
		assert_string_equal(parse(texts[i]).message, "");
}

TEST(refused)
{
	static const char *const cases[][2] = {
		{ "{\"a\": 1,\r\n \"a\": 1}", "the key a is repeated" },
		{ "{\"a\": 1, \"\\u0061\": 2}", "the key a is repeated" },
		{ "{\"x\": {\"y\": \":\"}, \"f\": [{\"b\": 1, \"b\": 2}]}",
			"the key f[].b is repeated" },
		{ "{} {}", "column 4: text after the end" },
		{ " \n", "no JSON" },
		{ "{\"\xc3\xa9\": x}", "column 7: not valid JSON" },
		{ "[9007199254740993]", "column 2: a number that a double cannot hold" },
		{ "[1.00000000000000001]", "double" },
		{ "[1735140888123456.01]", "double" },
		{ "[18446744073709551615]", "double" },
		{ "[1.7976931348623157e309]", "double" },
		{ "[1e400]", "double" },
		{ "[1e-400]", "double" },
		{ "[010]", "not spelt as JSON" },
		{ "[1.]", "not spelt as JSON" },
		{ "[-.5]", "not spelt as JSON" },
		{ "[\"a\\u0000b\"]", "column 4: a NUL" },
		{ "[\"a\\uzzzzb\"]", "line 1, column" },
		{ "[\"a\tb\"]", "control character" },
		{ "[\1]", "control character" },
		{ "[\"\xe9\"]", "not UTF-8" },
		{ BYTE_ORDER_MARK BYTE_ORDER_MARK "[1, 2]", "second byte order mark" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct sidecar_error error = parse(cases[i][0]);

		assert_int_equal(error.status, SIDECAR_UNREADABLE_INPUT);
		if (!strstr(error.message, cases[i][1]))
			assert_string_equal(error.message, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(accepted),
		cmocka_unit_test(refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
