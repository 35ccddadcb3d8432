/* Reads the command line, from one table that --help prints too. */
#include "cli/options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/suggest.h"
#include "common/text.h"

static const struct {
	const char *name;
	const char *value; /* what its value is called; NULL if it takes none */
	const char *help;
	const char *fallback;
} table[SDC_OPTION_COUNT] = {
	[SDC_OPT_RELEASE] = { "--release",
		.help = "the whole release: zip, manifest and checksum list" },
	[SDC_OPT_CHECKSUMS] = { "--checksums", "LIST", .help = "a list of SHA-256 checksums" },
	[SDC_OPT_CHECK] = { "--check", .help = "write nothing; fail if the pins would change" },
	[SDC_OPT_NAME] = { "--name", "NAME", .help = "the package's name" },
	[SDC_OPT_VERSION] = { "--version", "VERSION", .help = "the package's version" },
	[SDC_OPT_VARIANT] = { "--variant", "VARIANT",
		.help = "which build this is, such as cuda13" },
	[SDC_OPT_PLATFORM] = { "--platform", "PLATFORM",
		.help = "if not that of the staged libraries" },
	[SDC_OPT_LIBRARY] = { "--library", "FILE",
		.help = "one of the package's own libraries; repeatable" },
	[SDC_OPT_CUDA] = { "--cuda", "TARGETS",
		.help = "its CUDA targets, such as \"sm_80 compute_90\"" },
	[SDC_OPT_NO_SMOKE] = { "--no-smoke", .help = "check the bytes only; run no package code" },
	[SDC_OPT_DEVICE] = { "--device", "GPU",
		.help = "a CUDA ordinal; for inspect, a capability such as 8.6" },
	[SDC_OPT_DRIVER] = { "--driver", "VERSION",
		.help = "a driver, such as 570.86, or its CUDA version" },
	[SDC_OPT_TIMEOUT] = { "--timeout", "SECONDS", "for the driver and the smoke test", "60" },
	[SDC_OPT_PROBE] = { "--probe", "FILE",
		.help = "a probe program, or a host that serves the probe" },
	[SDC_OPT_PROVIDE] = { "--provide", "PATH",
		.help = "a library of the host's, or their folder; repeatable" },
	[SDC_OPT_TAG] = { "--tag", "TAG",
		.help = "the tag in the upload command, if not vVERSION" },
	[SDC_OPT_TO] = { "--to", "DIR", .help = "the folder to install into" },
	[SDC_OPT_PLAN] = { "--plan", .help = "show what would run; run and write nothing" },
	[SDC_OPT_ONLY] = { "--only", "TEST", .help = "just this and the smoke test; repeatable" },
	[SDC_OPT_SHARD] = { "--shard", "K/N", .help = "every Nth shard from the Kth, for a merge" },
	[SDC_OPT_MERGE] = { "--merge", .help = "write receipts from work folders; needs no GPU" },
	[SDC_OPT_REFRESH] = { "--refresh",
		.help = "carry what is unchanged from the last receipt" },
	[SDC_OPT_FROM] = { "--from", "FILE", .help = "the receipt to carry from, if not that one" },
	[SDC_OPT_FRESH] = { "--fresh", .help = "start again rather than resume" },
	[SDC_OPT_PAUSE_AFTER] = { "--pause-after", "SECONDS",
		.help = "start no shard after this long" },
	[SDC_OPT_SEED] = { "--seed", "N",
		.help = "to repeat a failure; else each shard draws one" },
	[SDC_OPT_COMMIT] = { "--commit", "ID", .help = "what a tree without .git is a copy of" },
	[SDC_OPT_SBOM] = { "--sbom", .help = "add a CycloneDX bill of materials to the release" },
	[SDC_OPT_KEY] = { "--key", "KEY",
		.help = "an SSH private key, or the .pub of one in the agent" },
	[SDC_OPT_SIGN] = { "--sign", "KEY",
		.help = "sign with this SSH key, or an agent's by its .pub" },
	[SDC_OPT_SIGNERS] = { "--signers", "FILE",
		.help = "who may sign: allowed_signers, or public keys" },
	[SDC_OPT_NO_REGISTRY] = { "--no-registry",
		.help = "trust the signature alone; run no package code" },
	[SDC_OPT_POLICY] = { "--policy", "FILE", .help = "what the receipts must show" },
	[SDC_OPT_SUITE] = { "--suite", "FILE",
		.help = "source paths and test commands, if not qualify.json" },
	[SDC_OPT_RECEIPTS] = { "--receipts", "DIR", "the folder with the receipts", "receipts" },
	[SDC_OPT_WORK] = { "--work", "DIR", "the folder for logs and results", "qualify-work" },
	[SDC_OPT_REGISTRY] = { "--registry", "FILE", "C source, ELF file or exported records",
		"registry.c" },
	[SDC_OPT_PACKAGE] = { "--package", "SYMBOL",
		.help = "which registry, where the file holds several" },
	[SDC_OPT_PINS] = { "--pins", "FILE",
		.help = "the pins file, if not NAME.pins beside NAME.c" },
	[SDC_OPT_INCLUDE] = { "-I", "DIR", .help = "passed to $CC with a registry's source" },
	[SDC_OPT_DEFINE] = { "-D", "MACRO[=VALUE]",
		.help = "passed to $CC with a registry's source" },
	[SDC_OPT_STAGE] = { "--stage", "DIR", "the folder with the package's files", "stage" },
	[SDC_OPT_DIST] = { "--dist", "DIR", "the folder with the release", "dist" },
	[SDC_OPT_THREADS] = { "--threads", "N",
		.help = "if not the cores that this process may use" },
	[SDC_OPT_JSON] = { "--json", .help = "print one JSON object, on failure too" },
	[SDC_OPT_QUIET] = { "--quiet", .help = "print only warnings and errors" },
	[SDC_OPT_HELP] = { "--help", .help = "print this" },
};

static bool add(struct sdc_values *values, const char *value)
{
	const char **items = sdc_grow(values->items, values->count, sizeof(*items));

	if (items) {
		values->items = items;
		items[values->count++] = value;
	}
	return items;
}

/* Gives SDC_OPERAND if there is no such option. *value is what was joined on to it, or NULL. */
static enum sdc_option find(const char *argument, const char **value)
{
	*value = NULL;
	if (strcmp(argument, "-h") == 0)
		return SDC_OPT_HELP;
	for (enum sdc_option option = SDC_OPERAND + 1; option < SDC_OPTION_COUNT; option++) {
		const char *name = table[option].name, *rest;
		bool is_long = name[1] == '-';

		if (!sdc_starts_with(argument, name))
			continue;
		rest = argument + strlen(name);
		if (is_long && *rest != '\0' && *rest != '=')
			continue;
		*value = *rest ? rest + is_long : NULL;
		return option;
	}
	return SDC_OPERAND;
}

static enum sidecar_status refuse(
	const char *verb, uint64_t taken, const char *argument, struct sdc_report *report)
{
	struct sdc_suggestion suggestion = { .typed = argument };

	for (enum sdc_option option = SDC_OPERAND + 1; option < SDC_OPTION_COUNT; option++) {
		if (taken & SDC_TAKES(option))
			sdc_suggest(&suggestion, table[option].name);
	}
	return sdc_fail(report, SIDECAR_USAGE, NULL,
		"`sidecar %s` does not take %s%s" SDC_FIX "see `sidecar %s --help`", verb, argument,
		suggestion.text, verb);
}

enum sidecar_status sdc_options_parse(struct sdc_options *options, const char *verb, uint64_t taken,
	char **arguments, struct sdc_report *report)
{
	bool operands_only = false;

	while (*arguments) {
		const char *argument = *arguments++, *value = argument;
		bool is_option = !operands_only && argument[0] == '-' && argument[1];
		enum sdc_option option = is_option ? find(argument, &value) : SDC_OPERAND;

		if (is_option && strcmp(argument, "--") == 0) {
			operands_only = true;
			continue;
		}
		if (!(taken & SDC_TAKES(option)) || (is_option && option == SDC_OPERAND))
			return refuse(verb, taken, argument, report);
		if (is_option && value && !table[option].value)
			return sdc_fail(report, SIDECAR_USAGE, NULL, "%s takes no value",
				table[option].name);
		if (!value && table[option].value && *arguments &&
			!sdc_starts_with(*arguments, "--"))
			value = *arguments++;
		if (table[option].value && (!value || !value[0]))
			return sdc_fail(report, SIDECAR_USAGE, NULL, "%s needs a value: %s %s",
				table[option].name, table[option].name, table[option].value);
		if (!add(&options->given[option], value ? value : ""))
			return sdc_fail_memory(report);
		if ((option == SDC_OPT_INCLUDE || option == SDC_OPT_DEFINE) &&
			!(add(&options->compiler_flags, table[option].name) &&
				add(&options->compiler_flags, value)))
			return sdc_fail_memory(report);
	}
	return SIDECAR_OK;
}

void sdc_options_free(struct sdc_options *options)
{
	for (size_t i = 0; i < SDC_OPTION_COUNT; i++)
		free(options->given[i].items);
	free(options->compiler_flags.items);
}

const char *sdc_option(const struct sdc_options *options, enum sdc_option option)
{
	const struct sdc_values *values = &options->given[option];

	return values->count ? values->items[values->count - 1] : table[option].fallback;
}

enum sidecar_status sdc_option_number(const struct sdc_options *options, enum sdc_option option,
	unsigned least, unsigned most, unsigned *number, struct sdc_report *report)
{
	const char *text = sdc_option(options, option);
	unsigned long value;

	if (!sdc_has_option(options, option))
		return SIDECAR_OK;
	value = strtoul(text, NULL, 10);
	if (!sdc_made_of(text, SDC_DIGITS) || value < least || value > most)
		return sdc_fail(report, SIDECAR_USAGE, NULL,
			"%s takes a whole number from %u to %u, not %s", table[option].name, least,
			most, text);
	*number = (unsigned)value;
	return SIDECAR_OK;
}

/* The first of the options in @some that was given, as it is spelt; or NULL. */
static const char *first_given(const struct sdc_options *options, uint64_t some)
{
	for (enum sdc_option option = SDC_OPERAND; option < SDC_OPTION_COUNT; option++) {
		if ((some & SDC_TAKES(option)) && sdc_has_option(options, option))
			return option == SDC_OPERAND ? options->given[option].items[0]
						     : table[option].name;
	}
	return NULL;
}

enum sidecar_status sdc_options_need(const struct sdc_options *options, uint64_t some,
	enum sdc_option needed, struct sdc_report *report)
{
	const char *given = first_given(options, some);

	if (!given || sdc_has_option(options, needed))
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_USAGE, NULL,
		"%s means nothing here without %s" SDC_FIX "add that, or leave it out", given,
		table[needed].name);
}

enum sidecar_status sdc_options_exclude(const struct sdc_options *options, uint64_t some,
	enum sdc_option other, struct sdc_report *report)
{
	const char *given = first_given(options, some);

	if (!given || !sdc_has_option(options, other))
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_USAGE, NULL,
		"%s does not go with %s" SDC_FIX "leave one out", given, table[other].name);
}

void sdc_options_print_help(uint64_t taken)
{
	for (enum sdc_option option = SDC_OPERAND + 1; option < SDC_OPTION_COUNT; option++) {
		char left[40];

		if (!(taken & SDC_TAKES(option)))
			continue;
		snprintf(left, sizeof(left), "%s %s", table[option].name,
			table[option].value ? table[option].value : "");
		printf("  %-21s %s", left, table[option].help);
		if (table[option].fallback)
			printf(" [%s]", table[option].fallback);
		putchar('\n');
	}
}
