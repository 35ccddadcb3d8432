#include "registry/rows.h"

#include <string.h>

#include "binary/hip_targets.h"
#include "binary/targets.h"
#include "common/address.h"
#include "common/text.h"
#include "registry/operations.h"
#include "registry/sources.h"
#include "registry/system.h"
#include "registry/words.h"

#define MAX_RELEASE_NAME 200
#define MAX_DIMENSION ((uint64_t)1 << 48)

static const char *const profile_names[] = {
	[SDC_PROFILE_DEFLATE_1] = "deflate-1",
	[SDC_PROFILE_STORE] = "store",
};

static const char rule_names[SDC_RULES][24] = {
	[SDC_RULE_TARGET] = "target",
	[SDC_RULE_COVERAGE] = "coverage",
	[SDC_RULE_DEVICE_CODE] = "device-code",
	[SDC_RULE_TRAP] = "trap",
	[SDC_RULE_RUNPATH] = "runpath",
	[SDC_RULE_GLIBC] = "glibc",
	[SDC_RULE_CUDA_VERSION] = "cuda-version",
	[SDC_RULE_EXPORTS] = "exports",
	[SDC_RULE_UNREADABLE] = "unreadable",
	[SDC_RULE_UNDEFINED] = "undefined-symbol",
	[SDC_RULE_EXECUTABLE_STACK] = "executable-stack",
	[SDC_RULE_RUNTIME_VERSION] = "runtime-version",
	[SDC_RULE_ELF_LAYOUT] = "elf-layout",
	[SDC_RULE_CPU] = "cpu",
	[SDC_RULE_STATIC_TLS] = "static-tls",
	[SDC_RULE_FAST_MATH] = "fast-math",
	[SDC_RULE_OPENMP] = "openmp",
	[SDC_RULE_COMPANION] = "companion",
	[SDC_RULE_STAGE] = "stage",
	[SDC_RULE_MSVC_RUNTIME] = "msvc-runtime",
	[SDC_RULE_DATA_BINARY] = "data-binary",
	[SDC_RULE_UNSIGNED] = "unsigned",
	[SDC_RULE_LONG_NAME] = "long-name",
	[SDC_RULE_SECRET] = "secret",
	[SDC_RULE_LICENCE] = "licence",
	[SDC_RULE_UNDECLARED] = "undeclared-library",
};

const char *sdc_rule_name(enum sdc_rule rule)
{
	return rule_names[rule];
}

const char *sdc_profile_name(enum sdc_profile profile)
{
	return profile_names[profile];
}

bool sdc_profile_parse(const char *name, enum sdc_profile *profile)
{
	for (size_t i = 0; i < ARRAY_LEN(profile_names); i++) {
		if (strcmp(name, profile_names[i]) == 0) {
			*profile = (enum sdc_profile)i;
			return true;
		}
	}
	return false;
}

/* The symbols or test functions that @row names, for an @index from 0; NULL after the last. */
static const char *row_symbol(const struct sidecar_record *row, size_t index)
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

const char *sdc_row_export(
	const struct sdc_registry *registry, const struct sidecar_record *row, size_t index)
{
	bool is_test = row->kind == SIDECAR_ROW_SMOKE || row->kind == SIDECAR_ROW_TEST;

	return registry->python && is_test ? NULL : row_symbol(row, index);
}

static bool is_name_part(const char *text)
{
	return sdc_made_of(text, SDC_LETTERS SDC_DIGITS "._+-") && !strchr("._+-", text[0]);
}

static struct sdc_problem check_package_row(const struct sidecar_record *row)
{
	const char *parts[] = { row->name, row->text[0], row->text[1], row->text[2] };
	size_t length = ARRAY_LEN(parts) - 1;

	for (size_t i = 0; i < ARRAY_LEN(parts); i++) {
		if (!is_name_part(parts[i]))
			return SDC_PROBLEM(
				"the name, version, platform and variant go into file names",
				"begin each with a letter or digit, and use only those and . _ + "
				"-");
		length += strlen(parts[i]);
	}
	if (length > MAX_RELEASE_NAME)
		return SDC_PROBLEM("the release's name is over 200 bytes", "shorten it");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_cuda_row(const struct sidecar_record *row)
{
	struct sdc_targets targets;

	if (sdc_targets_parse(row->name, &targets))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("not a list of CUDA targets",
		"list targets as nvcc spells them, as in \"sm_80 sm_90a sm_100f compute_90\"");
}

static struct sdc_problem check_vulkan_row(const struct sidecar_record *row)
{
	if (sdc_os_pattern_matches("1.[0-9]", row->name))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("not a version of Vulkan", "give one such as \"1.2\"");
}

static struct sdc_problem check_hip_row(const struct sidecar_record *row)
{
	struct sdc_hip_targets targets;

	if (sdc_hip_targets_parse(row->name, &targets))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("not a list of AMD GPUs",
		"list each once, as hipcc spells it: \"gfx90a:xnack- gfx1030 gfx11-generic\"");
}

static struct sdc_problem check_name_row(const struct sidecar_record *row)
{
	return sdc_check_name(row->name);
}

static bool is_soname(const char *name)
{
	return !sdc_check_name(name).cause && !strchr(name, '/');
}

static struct sdc_problem check_alias_row(const struct sidecar_record *row)
{
	if (!is_soname(sdc_row_alias(row)))
		return SDC_PROBLEM("an alias is a plain name, not a path", "correct it");
	return check_name_row(row);
}

static struct sdc_problem check_needs_row(const struct sidecar_record *row)
{
	if (!is_soname(row->name))
		return SDC_PROBLEM(
			"not a plain file name", "give a SONAME such as libhost.so.1, not a path");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_symbol_row(const struct sidecar_record *row)
{
	for (size_t i = 0; row_symbol(row, i); i++) {
		if (!sdc_made_of(row_symbol(row, i), SDC_LETTERS SDC_DIGITS "_.$"))
			return SDC_PROBLEM("a symbol is spelt with letters, digits and _",
				"write it as `nm -D` shows it");
	}
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_host_symbol_row(const struct sidecar_record *row)
{
	if (sdc_made_of(row->name, SDC_LETTERS SDC_DIGITS "_.$*?[]!^-"))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("not a symbol or pattern",
		"give a symbol as `nm -D` shows it, without its version, or a shell pattern");
}

static struct sdc_problem check_abi_row(const struct sidecar_record *row)
{
	if (row->number[0] > UINT32_MAX)
		return SDC_PROBLEM("the number must be from 0 to 4294967295", "correct it");
	return check_symbol_row(row);
}

static struct sdc_problem check_smoke_row(const struct sidecar_record *row)
{
	if (!(row->real >= 0 && row->real < 1))
		return SDC_PROBLEM("the tolerance must be at least 0 and below 1, where a kernel "
				   "that writes only zeros would pass",
			"correct it");
	if (strcmp(row_symbol(row, 0), row_symbol(row, 1)) == 0)
		return SDC_PROBLEM(
			"a test that is its own reference cannot fail", "name two functions");
	return check_symbol_row(row);
}

struct sdc_problem sdc_check_test_name(const char *name)
{
	if (!is_name_part(name) || strlen(name) > SDC_MAX_TEST_NAME)
		return SDC_PROBLEM("a test's name goes into file names",
			"begin it with a letter or digit, and use at most 100 of those and . _ + "
			"-");
	if (strcmp(name, SDC_SMOKE_NAME) == 0)
		return SDC_PROBLEM("that is the name of the smoke test", "choose another");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_test_row(const struct sidecar_record *row)
{
	if (sdc_check_test_name(row->name).cause)
		return sdc_check_test_name(row->name);
	if (row->number[0] < 1 || row->number[0] > SDC_MAX_CASES)
		return SDC_PROBLEM("the number of cases must be from 1 to 1000000", "correct it");
	return check_smoke_row(row);
}

static struct sdc_problem check_compression_row(const struct sidecar_record *row)
{
	enum sdc_profile profile;

	if (sdc_profile_parse(row->name, &profile))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("the profiles are \"deflate-1\" and \"store\"", "choose one of them");
}

/* For strings that go into the manifest, which is JSON: not blank, and printable UTF-8. */
static bool is_printable_line(const char *text)
{
	char shown[4 * SIDECAR_NAME_SIZE];

	sdc_printable(shown, sizeof(shown), text);
	return text[strspn(text, " ")] && strcmp(shown, text) == 0;
}

static struct sdc_problem check_smoke_run_row(const struct sidecar_record *row)
{
	struct sdc_words words;

	if (!is_printable_line(row->text[0]) || !is_printable_line(row->text[1]) ||
		(row->name[0] && !is_printable_line(row->name)))
		return SDC_PROBLEM("the program or the text is empty, or a string is not printable",
			"give a text that the program prints only if it works, as one line of "
			"UTF-8");
	if (!sdc_words_split(&words, row->name))
		return SDC_PROBLEM("a quote in the arguments is not closed", "close it");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_waive_row(const struct sidecar_record *row)
{
	if (!is_printable_line(row->name) || !is_printable_line(row->text[1]))
		return SDC_PROBLEM("a string is empty or not printable",
			"give a name or pattern and a reason, each as one line of UTF-8");
	for (size_t i = 0; i < ARRAY_LEN(rule_names); i++) {
		if (strcmp(row->text[0], rule_names[i]) == 0)
			return SDC_NO_PROBLEM;
	}
	return SDC_PROBLEM("no rule of that name can be waived",
		"copy the waiver from the audit's finding, or see the rules in audit.md");
}

static struct sdc_problem check_capability(uint64_t capability)
{
	if (capability < 10 || capability > 999)
		return SDC_PROBLEM("the capability is out of range",
			"write the capability as nvcc does: 80 for 8.0, 120 for 12.0");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_kernel_needs_row(const struct sidecar_record *row)
{
	if (!is_printable_line(row->name))
		return SDC_PROBLEM("the name is empty or not printable",
			"give the kernel's name as `sidecar inspect` shows it, or a pattern");
	return check_capability(row->number[0]);
}

static struct sdc_problem check_max_glibc_row(const struct sidecar_record *row)
{
	if (sdc_starts_with(row->name, "2.") && strlen(row->name) <= 5 &&
		sdc_made_of(row->name + 2, SDC_DIGITS))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("not a glibc version", "give a glibc version such as \"2.28\"");
}

static struct sdc_problem check_max_cuda_row(const struct sidecar_record *row)
{
	if (row->name[0] || row->number[0] < 1 || row->number[0] > 99)
		return SDC_PROBLEM(
			"the version is out of range", "give a CUDA major version such as 12");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_audit_row(const struct sidecar_record *row)
{
	if (row->name[0] || row->number[0] < 1 || row->number[0] > 2)
		return SDC_PROBLEM("its number is 1 or 2", "remove the row, which changes nothing");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_cpu_row(const struct sidecar_record *row)
{
	if (sdc_cpu_level_parse(row->name))
		return SDC_NO_PROBLEM;
	return SDC_PROBLEM("not an instruction set that sidecar knows",
		"give x86-64, x86-64-v2, x86-64-v3 or x86-64-v4");
}

/* A password that has a / or a # ends the host early, and then looks like a bad port. */
static bool has_user(const char *host)
{
	const size_t length = strcspn(host, "/?#");
	const char *port = host[0] == '[' ? NULL : memchr(host, ':', length);

	return memchr(host, '@', length) ||
		(port && strchr(port, '@') &&
			(port + 1 == host + length ||
				port + 1 + strspn(port + 1, SDC_DIGITS) != host + length));
}

static struct sdc_problem check_url_row(const struct sidecar_record *row)
{
	const char *url = row->name, *host = strstr(url, "://");
	const bool local = sdc_starts_with(url, "file:///");

	if (!local && !sdc_starts_with(url, "https://") && !sdc_starts_with(url, "http://"))
		return SDC_PROBLEM("not an https, http or file URL",
			row->kind == SIDECAR_ROW_URL
				? "give the zip's folder, such as https://example.org/v1.0.0/"
				: "give the archive's, such as https://example.org/engine.tar.gz");
	host += strlen("://");
	if (!is_printable_line(url) || strchr(url, ' ') || (!local && strcspn(host, "/?#") == 0))
		return SDC_PROBLEM("the URL has no host, or has a space or a control character",
			"correct it; a space is written as %20");
	if (has_user(host))
		return SDC_PROBLEM("everyone who has the host could read a password in this URL",
			"take it out, and give a token when fetching");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_source_row(const struct sidecar_record *row)
{
	if (check_url_row(row).cause)
		return check_url_row(row);
	if (!is_soname(sdc_archive_name(row->name, true).text))
		return SDC_PROBLEM("the URL does not end in a plain file name",
			"give that of the zip, wheel or tar.gz itself");
	if (!is_printable_line(sdc_row_source_pattern(row)))
		return SDC_PROBLEM("the pattern is empty or not printable",
			"give a pinned file's name, or a shell pattern such as \"libcublas*\"");
	return SDC_NO_PROBLEM;
}

static struct sdc_problem check_file_row(const struct sidecar_record *row)
{
	struct sdc_digest digest;

	if (!sdc_digest_parse(row->text[0], strlen(row->text[0]), &digest))
		return SDC_PROBLEM(
			"a SHA-256 is 64 hexadecimal digits", "write it as sha256sum prints it");
	if (row->number[0] > SDC_MAX_FILE_SIZE)
		return SDC_PROBLEM("the size must be from 0 to 1 TiB", "correct it");
	return check_name_row(row);
}

static struct sdc_problem check_pin_row(const struct sidecar_record *row)
{
	struct sdc_digest digest;

	if (!sdc_digest_parse(row->text[1], strlen(row->text[1]), &digest))
		return SDC_PROBLEM(
			"the fs-verity digest is not 64 hexadecimal digits", "run `sidecar pin`");
	if (sdc_row_mode(row) != 0644 && sdc_row_mode(row) != 0755)
		return SDC_PROBLEM("the mode must be 0644 or 0755", "run `sidecar pin`");
	if (row->text[2][0] && !is_soname(row->text[2]))
		return SDC_PROBLEM(
			"its SONAME is not a plain file name", "link it with -Wl,-soname,NAME");
	return check_file_row(row);
}

static struct sdc_problem check_operation_row(const struct sidecar_record *row)
{
	struct sdc_operation operation = sdc_operation_of(row);

	if (!is_printable_line(operation.family) || !is_printable_line(operation.data_type) ||
		!is_printable_line(operation.layout))
		return SDC_PROBLEM("a string is empty or not printable",
			"give a family, a data type and a layout, each as one line of UTF-8");
	if (operation.k > MAX_DIMENSION || operation.n > MAX_DIMENSION ||
		operation.max_m > MAX_DIMENSION)
		return SDC_PROBLEM("K, N and the M bucket must be from 1 to 2^48, or SIDECAR_ANY",
			"correct it");
	if (operation.capability != SIDECAR_ANY && check_capability(operation.capability).cause)
		return check_capability(operation.capability);
	return check_symbol_row(row);
}

static struct sdc_problem check_operation_file_row(const struct sidecar_record *row)
{
	if (sdc_row_is_cubin(row) && !sdc_row_cubin_target(row).capability)
		return SDC_PROBLEM("the cubin's target is not valid",
			"give one target as nvcc spells it, such as \"sm_90\" or \"sm_90a\"");
	return check_name_row(row);
}

static struct sdc_problem check_require_row(const struct sidecar_record *row)
{
	if (row->name[0] || !row->number[0])
		return SDC_PROBLEM("it requires nothing", "give one or more SIDECAR_FACT_* bits");
	return SDC_NO_PROBLEM;
}

static const struct row_kind {
	const char *macro;
	struct sdc_problem (*check)(const struct sidecar_record *row);
	uint8_t numbers, texts; /* how many of the number and text slots it uses */
	bool real; /* whether it uses the floating-point slot */
	bool single; /* a registry may have at most one */
} kinds[SDC_ROW_KINDS] = {
	[SIDECAR_ROW_END] = { .macro = "SIDECAR_END" },
	[SIDECAR_ROW_PACKAGE] = { "SIDECAR_PACKAGE", check_package_row, .texts = 3,
		.single = true },
	[SIDECAR_ROW_CUDA] = { "SIDECAR_CUDA", check_cuda_row, .single = true },
	[SIDECAR_ROW_LIBRARY] = { "SIDECAR_LIBRARY", .check = check_name_row },
	[SIDECAR_ROW_NEEDS] = { "SIDECAR_NEEDS", .check = check_needs_row },
	[SIDECAR_ROW_ABI] = { "SIDECAR_ABI", check_abi_row, .numbers = 1, .single = true },
	[SIDECAR_ROW_SYMBOL] = { "SIDECAR_SYMBOL", .check = check_symbol_row },
	[SIDECAR_ROW_SMOKE] = { "SIDECAR_SMOKE", check_smoke_row, .texts = 1, .real = true,
		.single = true },
	[SIDECAR_ROW_COMPRESSION] = { "SIDECAR_COMPRESSION", check_compression_row,
		.single = true },
	[SIDECAR_ROW_FILE] = { "SIDECAR_FILE", check_file_row, .numbers = 1, .texts = 1 },
	[SIDECAR_ROW_PIN] = { "SIDECAR_PIN", check_pin_row, .numbers = 3, .texts = 2 },
	[SIDECAR_ROW_PIN_LIBRARY] = { "SIDECAR_PIN_LIBRARY", check_pin_row, .numbers = 4,
		.texts = 3 },
	[SIDECAR_ROW_WAIVE] = { "SIDECAR_WAIVE", check_waive_row, .texts = 2 },
	[SIDECAR_ROW_KERNEL_NEEDS] = { "SIDECAR_KERNEL_NEEDS", check_kernel_needs_row,
		.numbers = 1 },
	[SIDECAR_ROW_MAX_GLIBC] = { "SIDECAR_MAX_GLIBC", check_max_glibc_row, .single = true },
	[SIDECAR_ROW_MAX_CUDA] = { "SIDECAR_MAX_CUDA", check_max_cuda_row, .numbers = 1,
		.single = true },
	[SIDECAR_ROW_ALIAS] = { "SIDECAR_ALIAS", check_alias_row, .texts = 1 },
	[SIDECAR_ROW_OPERATION] = { "SIDECAR_OPERATION", check_operation_row, .numbers = 5,
		.texts = 3 },
	[SIDECAR_ROW_OPERATION_FILE] = { "SIDECAR_OPERATION_FILE", check_operation_file_row,
		.texts = 1 },
	[SIDECAR_ROW_REQUIRE] = { "SIDECAR_REQUIRE", check_require_row, .numbers = 1,
		.single = true },
	[SIDECAR_ROW_TEST] = { "SIDECAR_TEST", check_test_row, .numbers = 1, .texts = 2,
		.real = true },
	[SIDECAR_ROW_HOST_SYMBOL] = { "SIDECAR_HOST_SYMBOL", .check = check_host_symbol_row },
	[SIDECAR_ROW_AUDIT] = { "SIDECAR_AUDIT", check_audit_row, .numbers = 1, .single = true },
	[SIDECAR_ROW_CPU] = { "SIDECAR_CPU", check_cpu_row, .single = true },
	[SIDECAR_ROW_URL] = { "SIDECAR_URL", .check = check_url_row },
	[SIDECAR_ROW_PYTHON] = { "SIDECAR_PYTHON", check_name_row, .single = true },
	[SIDECAR_ROW_PLUGIN] = { "SIDECAR_PLUGIN", .check = check_name_row },
	[SIDECAR_ROW_PROGRAM] = { "SIDECAR_PROGRAM", .check = check_name_row },
	[SIDECAR_ROW_SMOKE_RUN] = { "SIDECAR_SMOKE_RUN", check_smoke_run_row, .texts = 2,
		.single = true },
	[SIDECAR_ROW_VULKAN] = { "SIDECAR_VULKAN", check_vulkan_row, .single = true },
	[SIDECAR_ROW_HIP] = { "SIDECAR_HIP", check_hip_row, .single = true },
	[SIDECAR_ROW_SOURCE] = { "SIDECAR_SOURCE", check_source_row, .texts = 1 },
};

const char *sdc_row_macro(const struct sidecar_record *row)
{
	return sdc_row_is_cubin(row) ? "SIDECAR_OPERATION_CUBIN" : kinds[row->kind].macro;
}

bool sdc_row_is_single(const struct sidecar_record *row)
{
	return kinds[row->kind].single;
}

/* Only zeros may follow the NUL: other bytes there would escape every check. */
static bool is_zero_padded(const char *field, size_t size)
{
	size_t length = strnlen(field, size);

	return length < size && memcmp(field + length, field + length + 1, size - length - 1) == 0;
}

static bool has_padded_strings(const struct sidecar_record *row)
{
	bool whole = is_zero_padded(row->name, sizeof(row->name));

	for (size_t i = 0; i < ARRAY_LEN(row->text); i++)
		whole = whole && is_zero_padded(row->text[i], sizeof(row->text[i]));
	return whole;
}

/* An unknown row or field may be a check added by a later version, so it cannot be ignored. */
static bool is_known_row(const struct sidecar_record *row)
{
	const struct row_kind *kind;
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
	if (!is_known_row(row))
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
			"row %zu of the registry (format %u, kind %u) is unknown to sidecar "
			"%s" SDC_FIX "use the sidecar whose header the registry was compiled with, "
			"or a later one",
			index + 1, row->format >> 24, row->kind, SIDECAR_VERSION);
	if (!has_padded_strings(row))
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL,
			"row %zu of the registry, %s, has a string with a NUL inside it or none at "
			"its end" SDC_FIX "correct it",
			index + 1, sdc_row_macro(row));
	return SIDECAR_OK;
}

enum sidecar_status sdc_row_check(const struct sidecar_record *row, struct sdc_report *report)
{
	struct sdc_problem problem = kinds[row->kind].check(row);

	if (!problem.cause)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_REGISTRY_INVALID, NULL, "%s(\"%s\"): %s" SDC_FIX "%s",
		sdc_row_macro(row),
		row->kind == SIDECAR_ROW_URL || row->kind == SIDECAR_ROW_SOURCE
			? sdc_word_shown(row->name).text
			: row->name,
		problem.cause, problem.fix);
}
