/* Parses the arguments of nvcc, and of other commands that may write the library. */
#include "verify/contract/build.h"

#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "verify/contract/word_list.h"

/* Programs that run the rest of their command line. */
#define WRAPPERS " env time nice ccache sccache "

/* Programs that may call the compiler in ways that cannot be seen from the script. */
#define BUILD_TOOLS " make gmake cmake ninja meson bazel cargo sh bash xargs parallel docker "

/* Options of nvcc whose next argument is a value, which is skipped. */
#define OPTIONS_WITH_VALUE \
	" -Xcompiler -Xlinker -Xptxas -Xfatbin -Xnvlink -Xcudafe --compiler-options " \
	"--linker-options -ccbin --compiler-bindir -I -L -D -l -isystem -include -t --threads "

struct command_line {
	struct sdc_build *build;
	struct sdc_variables *variables;
	const char *rest; /* the arguments not yet read */
	unsigned line;
	bool certain; /* false if the command may not run */
};

void sdc_build_add_unresolved(
	struct sdc_build *build, unsigned line, bool unbounded, const char *reason)
{
	build->unbounded |= unbounded;
	for (size_t i = 0; i < build->unresolved_count; i++) {
		if (build->unresolved[i].line == line)
			return;
	}
	if (build->unresolved_count < ARRAY_LEN(build->unresolved)) {
		build->unresolved[build->unresolved_count].line = line;
		build->unresolved[build->unresolved_count++].reason = reason;
	}
}

/*
 * Adds the targets in @list, which is written as sm_89, [sm_89,compute_89] or "sm_89,compute_89".
 * Returns false if it cannot be parsed or @to is full.
 */
static bool add_targets(struct sdc_targets *to, const char *list, size_t length, bool family)
{
	struct sdc_targets targets;
	char text[256];

	if (length >= sizeof(text))
		return false;
	snprintf(text, sizeof(text), "%.*s", (int)length, list);
	for (char *mark = text; (mark = strpbrk(mark, "[]\""));)
		*mark = ' ';
	if (!sdc_targets_parse(text, &targets))
		return false;
	for (size_t i = 0; i < targets.count; i++) {
		if (family && targets.items[i].capability < SDC_MIN_FAMILY_CAPABILITY)
			return false;
		/* With arch=compute_100f, code=sm_100 builds the family target sm_100f. */
		if (family && !targets.items[i].suffix)
			targets.items[i].suffix = 'f';
		if (!sdc_targets_add(to, targets.items[i]))
			return false;
	}
	return true;
}

/*
 * code= names the targets that end up in the library. arch= is only the virtual architecture that
 * the source is compiled for.
 */
static void read_gencode(struct command_line *command, const char *value)
{
	struct sdc_build *build = command->build;
	const char *code = strstr(value, "code="), *arch = strstr(value, "arch=");

	if (!code || !arch ||
		!add_targets(command->certain ? &build->targets : &build->possible, code + 5,
			arch > code ? (size_t)(arch - code - 5) : strlen(code + 5),
			arch[strcspn(arch, ",") - 1] == 'f'))
		sdc_build_add_unresolved(build, command->line, true,
			"the value of a -gencode flag does not resolve to a target");
	else if (!command->certain)
		sdc_build_add_unresolved(build, command->line, false,
			"whether this -gencode flag is used depends on a condition");
}

/*
 * If @word is this option, in either spelling, takes its value from after "=" or from the next
 * argument, and returns true.
 */
static bool take_option(struct command_line *command, const char *word, const char *short_name,
	const char *long_name, const char **value)
{
	const char *name = word[0] == '-' && word[1] == '-' ? long_name : short_name;
	size_t length = strlen(name);

	if (!sdc_starts_with(word, name) || (word[length] && word[length] != '='))
		return false;
	*value = word[length] ? word + length + 1
			      : sdc_list_take(command->variables, &command->rest);
	if (!*value)
		*value = "";
	return true;
}

static void record_output(struct sdc_build *build, const char *path)
{
	const char *name = sdc_base_name(path);

	if (build->output && strcmp(name, build->output) == 0)
		build->writes_output = true;
	else if (!sdc_is_known(name))
		build->writes_unknown |= !sdc_ends_with(name, ".o");
	else if (strstr(name, ".so") || sdc_ends_with(name, ".dll"))
		snprintf(build->other_output, sizeof(build->other_output), "%s", name);
}

/* Returns whether the command compiles CUDA code. */
static bool read_nvcc(struct command_line *command)
{
	struct sdc_build *build = command->build;
	const char *word, *value;
	bool compiles = false;

	/* Scripts run nvcc like this to test which flags it accepts. That builds nothing. */
	if (strstr(command->rest, "-o" SDC_FIELD_END "/dev/null" SDC_FIELD_END) ||
		strstr(command->rest, "-dryrun" SDC_FIELD_END))
		return false;
	while ((word = sdc_list_take(command->variables, &command->rest))) {
		if (take_option(command, word, "-gencode", "--generate-code", &value)) {
			read_gencode(command, value);
			compiles = true;
		} else if (take_option(command, word, "-arch", "--gpu-architecture", &value) ||
			take_option(command, word, "-code", "--gpu-code", &value)) {
			sdc_build_add_unresolved(build, command->line,
				!add_targets(&build->possible, value, strlen(value), false),
				"-arch and -code are not counted, only -gencode");
		} else if (take_option(command, word, "-o", "--output-file", &value)) {
			record_output(build, value);
		} else if (sdc_is_among(word, OPTIONS_WITH_VALUE)) {
			sdc_list_take(command->variables, &command->rest);
		} else if (take_option(command, word, "-optf", "--options-file", &value) ||
			(word[0] == SDC_UNKNOWN_TEXT[0] && !strpbrk(word, "/."))) {
			sdc_build_add_unresolved(build, command->line, true,
				"nvcc gets arguments that are known only when the script runs");
		} else {
			compiles |= sdc_ends_with(word, ".cu");
		}
	}
	if (compiles && !command->certain && !build->compiles)
		sdc_build_add_unresolved(
			build, command->line, false, "whether nvcc runs depends on a condition");
	build->compiles |= compiles && command->certain;
	return compiles;
}

static void read_other_command(struct command_line *command, const char *program)
{
	bool writes_last_argument = sdc_is_among(program, " cp mv ln install ");
	const char *word, *value;

	if (sdc_is_among(program, BUILD_TOOLS) || sdc_ends_with(program, ".sh") ||
		strstr(command->rest, "-gencode") || strstr(command->rest, "--generate-code"))
		sdc_build_add_unresolved(command->build, command->line, true,
			"another program is left to call the compiler");
	while ((word = sdc_list_take(command->variables, &command->rest))) {
		if (take_option(command, word, "-o", "--output", &value))
			record_output(command->build, value);
		else if (writes_last_argument && !*command->rest)
			record_output(command->build, word);
	}
}

bool sdc_build_command(struct sdc_build *build, struct sdc_variables *variables, const char *list,
	unsigned line, bool certain)
{
	struct command_line command = { build, variables, list, line, certain };
	const char *program = "", *word;

	/*
	 * Find the program, after any wrappers and assignments. An unset $NVCC expands to nothing,
	 * so a command that starts with a flag, or whose program is unknown, is taken to be nvcc.
	 */
	while ((*program || *command.rest != '-') &&
		(word = sdc_list_take(variables, &command.rest))) {
		program = sdc_base_name(word);
		if (!sdc_is_among(program, WRAPPERS) && !strchr(word, '=') && *word != '-')
			break;
	}
	if (!*program || !sdc_is_known(program) || sdc_starts_with(program, "nvcc"))
		return read_nvcc(&command);
	read_other_command(&command, program);
	return false;
}
