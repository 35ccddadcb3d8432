/* The rules that each row obeys by itself. */
#include "registry/rows.h"

#include <string.h>

#include "binary/targets.h"
#include "common/text.h"
#include "registry/names.h"
#include "registry/operations.h"

#define MAX_RELEASE_NAME 200
#define MAX_DIMENSION ((uint64_t)1 << 48)

static const char *const profiles[] = {
	[SDC_PROFILE_DEFLATE_1] = "deflate-1",
	[SDC_PROFILE_STORE] = "store",
};

static const char *const rules[SDC_RULES] = {
	[SDC_RULE_TARGET] = "target",
	[SDC_RULE_COVERAGE] = "coverage",
	[SDC_RULE_DEVICE_CODE] = "device-code",
	[SDC_RULE_TRAP] = "trap",
	[SDC_RULE_RUNPATH] = "runpath",
	[SDC_RULE_GLIBC] = "glibc",
	[SDC_RULE_CUDA_VERSION] = "cuda-version",
	[SDC_RULE_EXPORTS] = "exports",
	[SDC_RULE_UNREADABLE] = "unreadable",
};

const char *sdc_rule_name(enum sdc_rule rule)
{
	return rules[rule];
}

const char *sdc_profile_name(enum sdc_profile profile)
{
	return profiles[profile];
}

bool sdc_profile_parse(const char *name, enum sdc_profile *profile)
{
	for (size_t i = 0; i < ARRAY_LEN(profiles); i++) {
		if (strcmp(name, profiles[i]) == 0) {
			*profile = (enum sdc_profile)i;
			return true;
		}
	}
	return false;
}

const char *sdc_row_symbol(const struct sidecar_record *row, size_t index)
{
	switch (row->kind) {
	case SIDECAR_ROW_ABI:
	case SIDECAR_ROW_SYMBOL:
	case SIDECAR_ROW_OPERATION:
		return index == 0 ? row->name : NULL;
	case SIDECAR_ROW_SMOKE:
		return index == 0 ? row->name : index == 1 ? row->text[0] : NULL;
	case SIDECAR_ROW_TEST:
		return index < 2 ? row->text[index] : NULL;
	default:
		return NULL;
	}
}

static bool is_word(const char *text)
{
	return sdc_made_of(text, SDC_LETTERS SDC_DIGITS "._+-") && !strchr("._+-", text[0]);
}

/* Each rule gives what is wrong with the row, or NULL. */

static const char *package_rule(const struct sidecar_record *row)
{
	const char *parts[] = { row->name, row->text[0], row->text[1], row->text[2] };
	size_t length = ARRAY_LEN(parts) - 1;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		if (!is_word(parts[i]))
			return "the name, version, platform and variant go into file names: begin "
			       "each with a letter or digit, and use only those and . _ + -";
		length += strlen(parts[i]);
	}
	return length > MAX_RELEASE_NAME ? "the release's name is over 200 bytes; shorten it"
					 : NULL;
}

static const char *cuda_rule(const struct sidecar_record *row)
{
	struct sdc_targets targets;

	if (sdc_targets_parse(row->name, &targets))
		return NULL;
	return "list targets as nvcc spells them, as in \"sm_80 sm_90a sm_100f compute_90\"";
}

static const char *name_rule(const struct sidecar_record *row)
{
	return sdc_name_problem(row->name);
}

static bool is_soname(const char *name)
{
	return !sdc_name_problem(name) && !strchr(name, '/');
}

static const char *alias_rule(const struct sidecar_record *row)
{
	return is_soname(row->text[0]) ? name_rule(row) : "an alias is a plain name, not a path";
}

static const char *needs_rule(const struct sidecar_record *row)
{
	return is_soname(row->name) ? NULL : "give a SONAME such as libhost.so.1, not a path";
}

static const char *symbol_rule(const struct sidecar_record *row)
{
	for (size_t i = 0; sdc_row_symbol(row, i); i++) {
		if (!sdc_made_of(sdc_row_symbol(row, i), SDC_LETTERS SDC_DIGITS "_.$"))
			return "a symbol is spelt with letters, digits and _, as `nm -D` shows it";
	}
	return NULL;
}

static const char *host_symbol_rule(const struct sidecar_record *row)
{
	if (sdc_made_of(row->name, SDC_LETTERS SDC_DIGITS "_.$*?[]!^-"))
		return NULL;
	return "give a symbol as `nm -D` shows it, without its version, or a shell pattern";
}

static const char *abi_rule(const struct sidecar_record *row)
{
	if (row->number[0] > UINT32_MAX)
		return "the number must be from 0 to 4294967295";
	return symbol_rule(row);
}

static const char *smoke_rule(const struct sidecar_record *row)
{
	if (!(row->real >= 0 && row->real < 1))
		return "the tolerance must be at least 0 and below 1, where a kernel that writes "
		       "only zeros would pass";
	if (strcmp(sdc_row_symbol(row, 0), sdc_row_symbol(row, 1)) == 0)
		return "a test that is its own reference cannot fail; name two functions";
	return symbol_rule(row);
}

const char *sdc_test_name_problem(const char *name)
{
	if (!is_word(name) || strlen(name) > SDC_MAX_TEST_NAME)
		return "a test's name goes into file names: begin it with a letter or digit, and "
		       "use at most 100 of those and . _ + -";
	if (strcmp(name, SDC_SMOKE_NAME) == 0)
		return "that is the name of the smoke test; choose another";
	return NULL;
}

static const char *test_rule(const struct sidecar_record *row)
{
	if (sdc_test_name_problem(row->name))
		return sdc_test_name_problem(row->name);
	if (row->number[0] < 1 || row->number[0] > SDC_MAX_CASES)
		return "the number of cases must be from 1 to 1000000";
	return smoke_rule(row);
}

static const char *compression_rule(const struct sidecar_record *row)
{
	enum sdc_profile profile;

	if (sdc_profile_parse(row->name, &profile))
		return NULL;
	return "the profiles are \"deflate-1\" and \"store\"";
}

/* The manifest, which is JSON, shows these strings. */
static bool is_plain_text(const char *text)
{
	char shown[4 * SIDECAR_NAME_SIZE];

	sdc_printable(shown, sizeof(shown), text);
	return text[strspn(text, " ")] && strcmp(shown, text) == 0;
}

static const char *waive_rule(const struct sidecar_record *row)
{
	if (!is_plain_text(row->name) || !is_plain_text(row->text[1]))
		return "give a name or pattern and a reason, each as one line of UTF-8";
	for (size_t i = 0; i < ARRAY_LEN(rules); i++) {
		if (strcmp(row->text[0], rules[i]) == 0)
			return NULL;
	}
	return "the rules that can be waived are target, coverage, device-code, trap, runpath, "
	       "glibc, cuda-version, exports and unreadable; a wrong platform, symbol or "
	       "dependency would make every host refuse the package";
}

static const char *capability_problem(uint64_t capability)
{
	if (capability < 10 || capability > 999)
		return "write the capability as nvcc does: 80 for 8.0, 120 for 12.0";
	return NULL;
}

static const char *kernel_needs_rule(const struct sidecar_record *row)
{
	if (!is_plain_text(row->name))
		return "give the kernel's name as `sidecar inspect` shows it, or a pattern";
	return capability_problem(row->number[0]);
}

static const char *max_glibc_rule(const struct sidecar_record *row)
{
	if (sdc_starts_with(row->name, "2.") && strlen(row->name) <= 5 &&
		sdc_made_of(row->name + 2, SDC_DIGITS))
		return NULL;
	return "give a glibc version such as \"2.28\"";
}

static const char *max_cuda_rule(const struct sidecar_record *row)
{
	if (row->name[0] || row->number[0] < 1 || row->number[0] > 99)
		return "give a CUDA major version such as 12";
	return NULL;
}

static const char *file_rule(const struct sidecar_record *row)
{
	struct sdc_digest digest;

	if (!sdc_digest_parse(row->text[0], strlen(row->text[0]), &digest))
		return "a SHA-256 is 64 hexadecimal digits, as sha256sum prints it";
	if (row->number[0] > SDC_MAX_FILE_SIZE)
		return "the size must be from 0 to 1 TiB";
	return name_rule(row);
}

static const char *pin_rule(const struct sidecar_record *row)
{
	struct sdc_digest digest;

	if (!sdc_digest_parse(row->text[1], strlen(row->text[1]), &digest))
		return "the fs-verity digest is not 64 hexadecimal digits; run `sidecar pin`";
	if (row->number[1] != 0644 && row->number[1] != 0755)
		return "the mode must be 0644 or 0755; run `sidecar pin`";
	if (row->text[2][0] && !is_soname(row->text[2]))
		return "its SONAME is not a plain file name; link it with -Wl,-soname,NAME";
	return file_rule(row);
}

static const char *operation_rule(const struct sidecar_record *row)
{
	struct sdc_operation operation = sdc_operation_of(row);

	if (!is_plain_text(operation.family) || !is_plain_text(operation.data_type) ||
		!is_plain_text(operation.layout))
		return "give a family, a data type and a layout, each as one line of UTF-8";
	if (operation.k > MAX_DIMENSION || operation.n > MAX_DIMENSION ||
		operation.max_m > MAX_DIMENSION)
		return "K, N and the M bucket must be from 1 to 2^48, or SIDECAR_ANY";
	if (operation.capability != SIDECAR_ANY && capability_problem(operation.capability))
		return capability_problem(operation.capability);
	return symbol_rule(row);
}

static const char *require_rule(const struct sidecar_record *row)
{
	return row->name[0] || !row->number[0] ? "give one or more SIDECAR_FACT_* bits" : NULL;
}

static const struct kind {
	const char *macro;
	const char *(*rule)(const struct sidecar_record *row);
	size_t numbers, texts; /* how many of each it uses */
	bool real, single;
} kinds[SDC_ROW_KINDS] = {
	[SIDECAR_ROW_END] = { .macro = "SIDECAR_END" },
	[SIDECAR_ROW_PACKAGE] = { "SIDECAR_PACKAGE", package_rule, .texts = 3, .single = true },
	[SIDECAR_ROW_CUDA] = { "SIDECAR_CUDA", cuda_rule, .single = true },
	[SIDECAR_ROW_LIBRARY] = { "SIDECAR_LIBRARY", .rule = name_rule },
	[SIDECAR_ROW_NEEDS] = { "SIDECAR_NEEDS", .rule = needs_rule },
	[SIDECAR_ROW_ABI] = { "SIDECAR_ABI", abi_rule, .numbers = 1, .single = true },
	[SIDECAR_ROW_SYMBOL] = { "SIDECAR_SYMBOL", .rule = symbol_rule },
	[SIDECAR_ROW_SMOKE] = { "SIDECAR_SMOKE", smoke_rule, .texts = 1, .real = true,
		.single = true },
	[SIDECAR_ROW_COMPRESSION] = { "SIDECAR_COMPRESSION", compression_rule, .single = true },
	[SIDECAR_ROW_FILE] = { "SIDECAR_FILE", file_rule, .numbers = 1, .texts = 1 },
	[SIDECAR_ROW_PIN] = { "SIDECAR_PIN", pin_rule, .numbers = 3, .texts = 2 },
	[SIDECAR_ROW_PIN_LIBRARY] = { "SIDECAR_PIN_LIBRARY", pin_rule, .numbers = 4, .texts = 3 },
	[SIDECAR_ROW_WAIVE] = { "SIDECAR_WAIVE", waive_rule, .texts = 2 },
	[SIDECAR_ROW_KERNEL_NEEDS] = { "SIDECAR_KERNEL_NEEDS", kernel_needs_rule, .numbers = 1 },
	[SIDECAR_ROW_MAX_GLIBC] = { "SIDECAR_MAX_GLIBC", max_glibc_rule, .single = true },
	[SIDECAR_ROW_MAX_CUDA] = { "SIDECAR_MAX_CUDA", max_cuda_rule, .numbers = 1,
		.single = true },
	[SIDECAR_ROW_ALIAS] = { "SIDECAR_ALIAS", alias_rule, .texts = 1 },
	[SIDECAR_ROW_OPERATION] = { "SIDECAR_OPERATION", operation_rule, .numbers = 5, .texts = 3 },
	[SIDECAR_ROW_OPERATION_FILE] = { "SIDECAR_OPERATION_FILE", .rule = name_rule },
	[SIDECAR_ROW_REQUIRE] = { "SIDECAR_REQUIRE", require_rule, .numbers = 1, .single = true },
	[SIDECAR_ROW_TEST] = { "SIDECAR_TEST", test_rule, .numbers = 1, .texts = 2, .real = true },
	[SIDECAR_ROW_HOST_SYMBOL] = { "SIDECAR_HOST_SYMBOL", .rule = host_symbol_rule },
};

const char *sdc_row_macro(const struct sidecar_record *row)
{
	return kinds[row->kind].macro;
}

bool sdc_row_is_single(const struct sidecar_record *row)
{
	return kinds[row->kind].single;
}

/* Bytes after the NUL would be a part of the string that no check sees. */
static bool is_whole_string(const char *field, size_t size)
{
	size_t length = strnlen(field, size);

	return length < size && memcmp(field + length, field + length + 1, size - length - 1) == 0;
}

static bool has_whole_strings(const struct sidecar_record *row)
{
	bool whole = is_whole_string(row->name, sizeof(row->name));

	for (size_t i = 0; i < ARRAY_LEN(row->text); i++)
		whole = whole && is_whole_string(row->text[i], sizeof(row->text[i]));
	return whole;
}

/* A row or field that is not understood may be a check, so it cannot be passed over. */
static bool is_understood(const struct sidecar_record *row)
{
	const struct kind *kind;
	bool understood;

	if (row->format != SIDECAR_RECORD_FORMAT || row->kind == 0 || row->kind >= SDC_ROW_KINDS)
		return false;
	kind = &kinds[row->kind];
	understood = kind->real || row->real == 0;
	for (size_t i = kind->numbers; i < ARRAY_LEN(row->number); i++)
		understood = understood && row->number[i] == 0;
	for (size_t i = kind->texts; i < ARRAY_LEN(row->text); i++)
		understood = understood && row->text[i][0] == '\0';
	return understood;
}

enum sidecar_status sdc_row_check_shape(
	const struct sidecar_record *row, size_t index, struct sdc_report *report)
{
	if ((row->format ^ SIDECAR_RECORD_FORMAT) & 0xffffff)
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
			"row %zu of the registry is not a sidecar record" SDC_FIX
			"is SIDECAR_END missing?",
			index + 1);
	if (!is_understood(row))
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
			"row %zu of the registry (format %u, kind %u) is unknown to sidecar "
			"%s" SDC_FIX "use the sidecar whose header the registry was compiled with, "
			"or a later one",
			index + 1, row->format >> 24, row->kind, SIDECAR_VERSION);
	if (!has_whole_strings(row))
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
			"row %zu of the registry, %s, has a string with a NUL inside it or none at "
			"its end" SDC_FIX "correct it",
			index + 1, sdc_row_macro(row));
	return SIDECAR_OK;
}

enum sidecar_status sdc_row_check(const struct sidecar_record *row, struct sdc_report *report)
{
	const char *problem = kinds[row->kind].rule(row);

	if (!problem)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL, "%s(\"%s\"): %s",
		sdc_row_macro(row), row->name, problem);
}
