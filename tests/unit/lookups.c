/* Which library a name refers to, when several could match it. */
#include <stdio.h>
#include <stdlib.h>

#include "registry/registry.h"
#include "tests/unit/unit.h"

#define HASH "0000000000000000000000000000000000000000000000000000000000000000"
#define PINNED(name, soname, order) SIDECAR_PIN_LIBRARY(name, 1, 0644, HASH, HASH, soname, order)

static const struct sidecar_record rows[] = {
	SIDECAR_PACKAGE("demo", "1", "linux-x86_64", "test"),
	SIDECAR_LIBRARY("libown.so"),
	SIDECAR_SMOKE("test", "reference", 0),
	SIDECAR_ALIAS("libaliased.so", "libown.so"),
	PINNED("libown.so", "", 0),
	PINNED("z/libtwice.so", "", 1),
	PINNED("a/libtwice.so", "", 2),
	PINNED("libx.so.1.2", "", 3),
	PINNED("libx.so.1", "", 4),
	PINNED("liby.so.1", "libother.so.1", 5),
	PINNED("libnamed.so.3.0", "liby.so.1", 6),
	PINNED("libaliased.so", "libsoname.so", 7),
	PINNED("libz.so.1.3", "", 8),
	SIDECAR_END,
};

TEST(a_soname_wins_then_an_alias_a_file_and_a_link)
{
	static const char *const cases[][2] = { { "liby.so.1", "libnamed.so.3.0" },
		{ "libaliased.so", "libown.so" }, { "libx.so.1", "libx.so.1" },
		{ "libx.so", "libx.so.1.2" }, { "libtwice.so", "z/libtwice.so" },
		{ "libnamed.so.3", "none" }, { "libx", "none" }, { "libx.so.", "none" },
		{ "libz.so.1", "none" }, { "libc.so.6", "none" }, { "", "none" } };
	struct sdc_report report = SDC_REPORT_INIT;
	struct sdc_registry registry;

	assert_int_equal(sdc_registry_parse(rows, &registry, &report), SIDECAR_OK);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		const struct sdc_file *found = sdc_registry_library(&registry, cases[i][0]);

		assert_string_equal(found ? found->name : "none", cases[i][1]);
	}
	assert_non_null(sdc_registry_soname(&registry, "libaliased.so"));
	assert_null(sdc_registry_soname(&registry, "libx.so.1"));
	assert_null(sdc_registry_soname(&registry, ""));
	sdc_registry_free(&registry);
}

/* A pass over the rows for each library would take minutes. */
TEST(very_many_libraries)
{
	const size_t count = 50000, heading = 5;
	struct sidecar_record *many = calloc(heading + count + 1, sizeof(*many));
	struct sdc_report report = SDC_REPORT_INIT;
	struct sdc_registry registry;

	assert_non_null(many);
	for (size_t i = 0; i < heading + count; i++) {
		many[i] = rows[MIN(i, heading - 1)];
		if (i < heading)
			continue;
		snprintf(many[i].name, sizeof(many[i].name), "lib%05zu.so", i);
		snprintf(many[i].text[2], sizeof(many[i].text[2]), "lib%05zu.so.1", i);
		many[i].number[2] = i - heading + 1;
	}
	many[heading + count] = rows[ARRAY_LEN(rows) - 1];
	assert_int_equal(sdc_registry_parse(many, &registry, &report), SIDECAR_OK);
	for (size_t i = 1; i <= count; i++) {
		const struct sdc_file *library = registry.libraries[i];

		assert_ptr_equal(sdc_registry_library(&registry, library->name), library);
		assert_ptr_equal(sdc_registry_soname(&registry, library->soname), library);
		assert_null(sdc_registry_library(&registry, "libc.so.6"));
	}
	sdc_registry_free(&registry);
	free(many);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_soname_wins_then_an_alias_a_file_and_a_link),
		cmocka_unit_test(very_many_libraries),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
