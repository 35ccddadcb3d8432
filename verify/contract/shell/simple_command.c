/* Simple commands: assignments, and the shell's own commands that change variables or jump. */
#include <stdlib.h>
#include <string.h>

#include "verify/contract/shell/expand.h"
#include "verify/contract/shell/interpreter.h"

#define DECLARERS " export readonly local declare typeset "

/* The length of the name that @word assigns to, or 0. */
static size_t assigned_name(const char *word)
{
	size_t length = strspn(word, SDC_NAME_CHARACTERS);
	const char *sign = word[length] == '[' ? strchr(word, ']') : word + length - 1;

	return length && sign && (sign[1] == '=' || sdc_starts_with(sign + 1, "+=")) ? length : 0;
}

/* Makes every variable that @text names unknown. */
static void forget_names(struct sdc_script_reading *reading, const char *text)
{
	while (*text) {
		size_t length = strspn(text, SDC_NAME_CHARACTERS);

		if (length)
			sdc_variable_set(&reading->variables, text, length, SDC_ANYTHING SDC_FIELD);
		text += MAX(length, 1);
	}
}

static void assign(struct sdc_script_reading *reading, const struct sdc_token *token)
{
	struct sdc_variables *variables = &reading->variables;
	const char *word = token->text, *old;
	size_t length = assigned_name(word);
	struct sdc_text list = { 0 };

	old = word[length] == '+' ? sdc_variable_get(variables, word, length) : NULL;
	if (old)
		sdc_text_append(&list, old, strlen(old));
	if (!length || word[length] == '[' || strstr(word, "$((") ||
		(token->kind == SDC_TOKEN_WORD && old && *old && strchr(old, SDC_FIELD[0])[1])) {
		list.length = 0;
		sdc_text_printf(&list, SDC_ANYTHING SDC_FIELD);
	} else if (token->kind == SDC_TOKEN_ARRAY) {
		while ((++token)->kind == SDC_TOKEN_WORD || token->kind == SDC_TOKEN_SEPARATOR) {
			if (token->kind == SDC_TOKEN_WORD)
				sdc_expand_fields(variables, token->text, &list);
		}
	} else {
		list.length -= list.length > 0;
		sdc_text_printf(
			&list, "%s" SDC_FIELD, sdc_expand_string(variables, strchr(word, '=') + 1));
	}
	sdc_variable_set(variables, word, length, sdc_variables_keep(variables, &list));
	if (sdc_starts_with(word, "NVCC_APPEND_FLAGS") ||
		sdc_starts_with(word, "NVCC_PREPEND_FLAGS"))
		sdc_build_doubt(reading->build, reading->line, true,
			"nvcc gets flags through its environment");
}

static const struct sdc_token *next_word(const struct sdc_token *token)
{
	if ((token++)->kind != SDC_TOKEN_ARRAY)
		return token;
	while (token->kind == SDC_TOKEN_WORD || token->kind == SDC_TOKEN_SEPARATOR)
		token++;
	return token + (token->kind == SDC_TOKEN_CLOSE);
}

static void declare(struct sdc_script_reading *reading, const struct sdc_token *token)
{
	struct sdc_locals *locals =
		sdc_is_among(token->text, " export readonly ") ? NULL : reading->locals;
	struct sdc_variables *variables = &reading->variables;

	for (token++; token < reading->at; token = next_word(token)) {
		size_t length = strspn(token->text, SDC_NAME_CHARACTERS), slot;
		const char *outer;

		if (!length) {
			/* References, integers, tables and names that are computed. */
			if (sdc_made_of(token->text, "-arx"))
				continue;
			sdc_variables_taint(variables);
			return;
		}
		slot = sdc_variable_slot(variables, token->text, length);
		outer = variables->now.of[slot];
		if (assigned_name(token->text))
			assign(reading, token);
		else if (locals)
			variables->now.of[slot] = NULL;
		if (locals && !locals->hidden[slot]) {
			locals->hidden[slot] = true;
			locals->outer.of[slot] = reading->undecided == locals->undecided
				? outer
				: SDC_ANYTHING SDC_FIELD;
		}
	}
}

static enum sdc_truth double_brackets(
	struct sdc_script_reading *reading, const struct sdc_token *token)
{
	struct sdc_variables *variables = &reading->variables;
	struct sdc_text list = { 0 };

	for (token++; token + 1 < reading->at; token++)
		sdc_text_printf(&list, "%s" SDC_FIELD,
			sdc_is_among(token[-1].text, " = == != ")
				? sdc_expand_pattern(variables, token->text)
				: sdc_expand_string(variables, token->text));
	return sdc_condition_test(variables, sdc_variables_keep(variables, &list), true);
}

const char *sdc_statement_read(struct sdc_script_reading *reading, enum sdc_truth *truth)
{
	const struct sdc_token *first = reading->at, *program = NULL, *token;
	struct sdc_text list = { 0 };

	for (token = first; token->kind == SDC_TOKEN_WORD || token->kind == SDC_TOKEN_ARRAY;
		token = next_word(token)) {
		if (!program && !assigned_name(token->text))
			program = token;
	}
	reading->at = token;
	sdc_variables_spend(&reading->variables, (size_t)(token - first));
	*truth = SDC_UNDECIDED;
	if (!sdc_reading_is_live(reading))
		return "";
	reading->line = first->line;
	if (!program) {
		*truth = SDC_TRUE;
		for (token = first; token < reading->at; token = next_word(token)) {
			assign(reading, token);
			if (strstr(token->text, "$(") || strchr(token->text, '`'))
				*truth = SDC_UNDECIDED;
		}
	} else if (sdc_is_among(program->text, DECLARERS)) {
		declare(reading, program);
		*truth = SDC_TRUE;
	} else if (strcmp(program->text, "[[") == 0) {
		*truth = double_brackets(reading, program);
	} else if (sdc_starts_with(program->text, "((")) {
		if (strpbrk(program->text, "=+-"))
			forget_names(reading, program->text);
	} else {
		for (token = program; token < reading->at; token = next_word(token))
			sdc_expand_fields(&reading->variables, token->text, &list);
	}
	return sdc_variables_keep(&reading->variables, &list);
}

static void shift(struct sdc_variables *variables, const char *by)
{
	const char *arguments = sdc_variable_get(variables, "@", 1);
	long count = *by ? strtol(by, NULL, 10) : 1;

	if (!arguments || !sdc_is_known(by) || strstr(arguments, SDC_ANYTHING))
		arguments = SDC_ANYTHING SDC_FIELD;
	else
		while (count-- > 0 && sdc_list_take(variables, &arguments))
			continue;
	sdc_variable_set(variables, "@", 1, arguments);
}

static void set_arguments(struct sdc_variables *variables, const char *list)
{
	const char *dashes = strstr(list, "--" SDC_FIELD);

	if (dashes || (*list && !strchr("-+", *list)))
		sdc_variable_set(variables, "@", 1, dashes && *list == '-' ? dashes + 3 : list);
}

static bool change_variables(struct sdc_script_reading *reading, const char *name, const char *rest)
{
	struct sdc_variables *variables = &reading->variables;
	const char *word;

	if (strcmp(name, "shift") == 0) {
		shift(variables, rest);
	} else if (strcmp(name, "set") == 0) {
		set_arguments(variables, rest);
	} else if (strcmp(name, "unset") == 0) {
		while ((word = sdc_list_take(variables, &rest)))
			sdc_variable_set(variables, word, strcspn(word, "["),
				strchr(word, '[') ? SDC_ANYTHING SDC_FIELD : NULL);
	} else if (sdc_is_among(name, " . source eval ")) {
		sdc_variables_taint(variables);
		sdc_build_doubt(reading->build, reading->line, true,
			"the code that `source` or `eval` runs is not read");
	} else {
		return false;
	}
	return true;
}

static enum sdc_truth jump(struct sdc_script_reading *reading, const char *name, const char *rest)
{
	/* A bare exit passes on the last status, which after || is a failure. */
	bool failing =
		*rest ? strcmp(rest, "0" SDC_FIELD) != 0 : reading->fallback == reading->at - 1;

	if (strcmp(name, "return") == 0) {
		reading->jump = SDC_RETURN;
	} else if (strcmp(name, "exit") != 0) {
		reading->jump = *name == 'b' ? SDC_BREAK : SDC_CONTINUE;
		if (*rest)
			reading->possible_jumps |= SDC_EXIT;
	} else if (!failing || !sdc_reading_is_certain(reading) || !sdc_is_known(rest)) {
		reading->jump = failing ? SDC_GIVE_UP : SDC_EXIT;
	} else {
		/*
		 * Mostly a demand for some variable, such as CUDA_HOME; what follows still counts.
		 */
		sdc_build_doubt(reading->build, reading->line, false,
			"given only an output folder, the script would stop here");
	}
	return SDC_UNDECIDED;
}

enum sdc_truth sdc_statement_follow(struct sdc_script_reading *reading, const char *list)
{
	struct sdc_variables *variables = &reading->variables;
	const char *rest = list, *name = sdc_list_take(variables, &rest);
	struct sdc_text operands = { 0 };
	bool compiles;

	if (!name || change_variables(reading, name, rest) || sdc_is_among(name, " : true "))
		return SDC_TRUE;
	if (strcmp(name, "false") == 0)
		return SDC_FALSE;
	if (sdc_is_among(name, " break continue return exit "))
		return jump(reading, name, rest);
	if (sdc_is_among(name, " [ test ")) {
		sdc_text_append(&operands, rest, strlen(rest) - (*name == '[' && *rest ? 2 : 0));
		return sdc_condition_test(
			variables, sdc_variables_keep(variables, &operands), false);
	}
	if (sdc_is_among(name, " read mapfile readarray getopts let ") ||
		sdc_starts_with(list, "printf" SDC_FIELD "-v")) {
		forget_names(reading, rest);
		forget_names(reading, "REPLY MAPFILE OPTARG OPTIND");
		return SDC_UNDECIDED;
	}
	if (sdc_is_among(name, " echo printf cd pushd popd mkdir rm trap "))
		return SDC_LIKELY;
	if (sdc_is_among(name, " command exec ") && *rest == '-')
		return SDC_UNDECIDED;
	compiles = sdc_build_command(reading->build, variables,
		sdc_is_among(name, " command exec ") ? rest : list, reading->line,
		sdc_reading_is_certain(reading));
	if (strcmp(name, "exec") == 0 && *rest)
		reading->jump = SDC_EXIT;
	return compiles ? SDC_LIKELY : SDC_UNDECIDED;
}
