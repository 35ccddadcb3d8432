/*
 * Interprets simple commands: assignments, and the builtins that change variables, test a condition
 * or transfer control. Any other command goes to sdc_build_command().
 */
#include <stdlib.h>
#include <string.h>

#include "verify/contract/shell/expand.h"
#include "verify/contract/shell/interpreter.h"
#include "verify/contract/word_list.h"

#define DECLARATION_BUILTINS " export readonly local declare typeset "

/* If @word is an assignment (a=, a+= or a[i]=), returns the length of the name; otherwise 0. */
static size_t assigned_name_length(const char *word)
{
	size_t length = strspn(word, SDC_NAME_CHARACTERS);
	const char *name_end = word[length] == '[' ? strchr(word, ']') : word + length - 1;

	return length && name_end && (name_end[1] == '=' || sdc_starts_with(name_end + 1, "+="))
		? length
		: 0;
}

/* Makes every variable that @text names unknown. */
static void make_unknown(struct sdc_interpreter *shell, const char *text)
{
	while (*text) {
		size_t length = strspn(text, SDC_NAME_CHARACTERS);

		if (length)
			sdc_variable_set(
				&shell->variables, text, length, SDC_UNKNOWN_TEXT SDC_FIELD_END);
		text += MAX(length, 1);
	}
}

static void assign(struct sdc_interpreter *shell, const struct sdc_token *token)
{
	struct sdc_variables *variables = &shell->variables;
	const char *word = token->text, *old;
	size_t length = assigned_name_length(word);
	struct sdc_text list = { 0 };

	old = word[length] == '+' ? sdc_variable_get(variables, word, length) : NULL;
	if (old)
		sdc_text_append(&list, old, strlen(old));
	if (!length || word[length] == '[' || strstr(word, "$((") ||
		(token->kind == SDC_TOKEN_WORD && old && *old &&
			strchr(old, SDC_FIELD_END[0])[1])) {
		list.length = 0;
		sdc_text_printf(&list, SDC_UNKNOWN_TEXT SDC_FIELD_END);
	} else if (token->kind == SDC_TOKEN_ARRAY) {
		while ((++token)->kind == SDC_TOKEN_WORD || token->kind == SDC_TOKEN_SEPARATOR) {
			if (token->kind == SDC_TOKEN_WORD)
				sdc_expand_fields(variables, token->text, &list);
		}
	} else {
		list.length -= list.length > 0;
		sdc_text_printf(&list, "%s" SDC_FIELD_END,
			sdc_expand_string(variables, strchr(word, '=') + 1));
	}
	sdc_variable_set(variables, word, length, sdc_variables_store(variables, &list));
	if (sdc_starts_with(word, "NVCC_APPEND_FLAGS") ||
		sdc_starts_with(word, "NVCC_PREPEND_FLAGS"))
		sdc_build_add_unresolved(
			shell->build, shell->line, true, "nvcc gets flags through its environment");
}

/* An array assignment, name=(...), counts as one word. */
static const struct sdc_token *next_word(const struct sdc_token *token)
{
	if ((token++)->kind != SDC_TOKEN_ARRAY)
		return token;
	while (token->kind == SDC_TOKEN_WORD || token->kind == SDC_TOKEN_SEPARATOR)
		token++;
	return token + (token->kind == SDC_TOKEN_CLOSE);
}

/* `local`, `export` and the like. @token is the name of the builtin. */
static void declare(struct sdc_interpreter *shell, const struct sdc_token *token)
{
	struct sdc_locals *locals =
		sdc_is_among(token->text, " export readonly ") ? NULL : shell->locals;
	struct sdc_variables *variables = &shell->variables;

	for (token++; token < shell->at; token = next_word(token)) {
		size_t length = strspn(token->text, SDC_NAME_CHARACTERS), slot;
		const char *outer;

		if (!length) {
			/*
			 * Only -a, -r and -x are supported. After other options (namerefs,
			 * integers, associative arrays) or a computed name, any variable may
			 * change.
			 */
			if (sdc_made_of(token->text, "-arx"))
				continue;
			sdc_variables_taint(variables);
			return;
		}
		slot = sdc_variable_slot(variables, token->text, length);
		outer = variables->current.values[slot];
		if (assigned_name_length(token->text))
			assign(shell, token);
		else if (locals)
			variables->current.values[slot] = NULL;
		if (locals && !locals->shadowed[slot]) {
			locals->shadowed[slot] = true;
			locals->outer.values[slot] =
				shell->undecided_depth == locals->undecided_depth
				? outer
				: SDC_UNKNOWN_TEXT SDC_FIELD_END;
		}
	}
}

static enum sdc_truth evaluate_double_brackets(
	struct sdc_interpreter *shell, const struct sdc_token *token)
{
	struct sdc_variables *variables = &shell->variables;
	struct sdc_text list = { 0 };

	for (token++; token + 1 < shell->at; token++)
		sdc_text_printf(&list, "%s" SDC_FIELD_END,
			sdc_is_among(token[-1].text, " = == != ")
				? sdc_expand_pattern(variables, token->text)
				: sdc_expand_string(variables, token->text));
	return sdc_condition_test(variables, sdc_variables_store(variables, &list), true);
}

const char *sdc_simple_command_read(struct sdc_interpreter *shell, enum sdc_truth *truth)
{
	const struct sdc_token *first = shell->at, *program = NULL, *token;
	struct sdc_text list = { 0 };

	for (token = first; token->kind == SDC_TOKEN_WORD || token->kind == SDC_TOKEN_ARRAY;
		token = next_word(token)) {
		if (!program && !assigned_name_length(token->text))
			program = token;
	}
	shell->at = token;
	sdc_variables_count_work(&shell->variables, (size_t)(token - first));
	*truth = SDC_UNDECIDED;
	if (!sdc_interpreter_may_run(shell))
		return "";
	shell->line = first->line;
	if (!program) {
		*truth = SDC_TRUE;
		for (token = first; token < shell->at; token = next_word(token)) {
			assign(shell, token);
			if (strstr(token->text, "$(") || strchr(token->text, '`'))
				*truth = SDC_UNDECIDED;
		}
	} else if (sdc_is_among(program->text, DECLARATION_BUILTINS)) {
		declare(shell, program);
		*truth = SDC_TRUE;
	} else if (strcmp(program->text, "[[") == 0) {
		*truth = evaluate_double_brackets(shell, program);
	} else if (sdc_starts_with(program->text, "((")) {
		if (strpbrk(program->text, "=+-"))
			make_unknown(shell, program->text);
	} else {
		for (token = program; token < shell->at; token = next_word(token))
			sdc_expand_fields(&shell->variables, token->text, &list);
	}
	return sdc_variables_store(&shell->variables, &list);
}

static void shift(struct sdc_variables *variables, const char *by)
{
	const char *arguments = sdc_variable_get(variables, "@", 1);
	long count = *by ? strtol(by, NULL, 10) : 1;

	if (!arguments || !sdc_is_known(by) || strstr(arguments, SDC_UNKNOWN_TEXT))
		arguments = SDC_UNKNOWN_TEXT SDC_FIELD_END;
	else
		while (count-- > 0 && sdc_list_take(variables, &arguments))
			continue;
	sdc_variable_set(variables, "@", 1, arguments);
}

static void set_arguments(struct sdc_variables *variables, const char *list)
{
	const char *dashes = strstr(list, "--" SDC_FIELD_END);

	if (dashes || (*list && !strchr("-+", *list)))
		sdc_variable_set(variables, "@", 1, dashes && *list == '-' ? dashes + 3 : list);
}

/* Returns false if @name is not one of the builtins that are handled here. */
static bool run_variable_builtin(struct sdc_interpreter *shell, const char *name, const char *rest)
{
	struct sdc_variables *variables = &shell->variables;
	const char *word;

	if (strcmp(name, "shift") == 0) {
		shift(variables, rest);
	} else if (strcmp(name, "set") == 0) {
		set_arguments(variables, rest);
	} else if (strcmp(name, "unset") == 0) {
		while ((word = sdc_list_take(variables, &rest)))
			sdc_variable_set(variables, word, strcspn(word, "["),
				strchr(word, '[') ? SDC_UNKNOWN_TEXT SDC_FIELD_END : NULL);
	} else if (sdc_is_among(name, " . source eval ")) {
		sdc_variables_taint(variables);
		sdc_build_add_unresolved(shell->build, shell->line, true,
			"the code that `source` or `eval` runs is not read");
	} else {
		return false;
	}
	return true;
}

/* `break`, `continue`, `return` and `exit`. @rest is the list of arguments. */
static enum sdc_truth start_jump(struct sdc_interpreter *shell, const char *name, const char *rest)
{
	/* A bare exit passes on the last status, which after || is a failure. */
	bool failing =
		*rest ? strcmp(rest, "0" SDC_FIELD_END) != 0 : shell->after_or == shell->at - 1;

	if (strcmp(name, "return") == 0) {
		shell->jump = SDC_RETURN;
	} else if (strcmp(name, "exit") != 0) {
		shell->jump = *name == 'b' ? SDC_BREAK : SDC_CONTINUE;
		/* `break N` is not supported, so all later commands become uncertain. */
		if (*rest)
			shell->possible_jumps |= SDC_EXIT;
	} else if (!failing || !sdc_interpreter_is_certain(shell) || !sdc_is_known(rest)) {
		shell->jump = failing ? SDC_EXIT_FAILURE : SDC_EXIT;
	} else {
		/*
		 * The script is certain to fail here, usually because it requires a variable such
		 * as CUDA_HOME. A real build sets that, so carry on.
		 */
		sdc_build_add_unresolved(shell->build, shell->line, false,
			"given only an output folder, the script would stop here");
	}
	return SDC_UNDECIDED;
}

/* `test` and `[`. @list is the whole command, and @rest the list of its arguments. */
static enum sdc_truth run_test(struct sdc_variables *variables, const char *list, const char *rest)
{
	const char *closing = *list == '[' ? "]" SDC_FIELD_END : "";
	struct sdc_text operands = { 0 };

	/* `[` fails without its closing bracket, but unknown text may supply that. */
	if (*closing && !sdc_ends_with(list, SDC_FIELD_END "]" SDC_FIELD_END))
		return sdc_is_known(rest) ? SDC_FALSE : SDC_UNDECIDED;
	sdc_text_append(&operands, rest, strlen(rest) - strlen(closing));
	return sdc_condition_test(variables, sdc_variables_store(variables, &operands), false);
}

enum sdc_truth sdc_simple_command_interpret(struct sdc_interpreter *shell, const char *list)
{
	struct sdc_variables *variables = &shell->variables;
	const char *rest = list, *name = sdc_list_take(variables, &rest);
	bool compiles;

	if (!name || run_variable_builtin(shell, name, rest) || sdc_is_among(name, " : true "))
		return SDC_TRUE;
	if (strcmp(name, "false") == 0)
		return SDC_FALSE;
	if (sdc_is_among(name, " break continue return exit "))
		return start_jump(shell, name, rest);
	if (sdc_is_among(name, " [ test "))
		return run_test(variables, list, rest);
	if (sdc_is_among(name, " read mapfile readarray getopts let ") ||
		sdc_starts_with(list, "printf" SDC_FIELD_END "-v")) {
		make_unknown(shell, rest);
		make_unknown(shell, "REPLY MAPFILE OPTARG OPTIND");
		return SDC_UNDECIDED;
	}
	if (sdc_is_among(name, " echo printf cd pushd popd mkdir rm trap "))
		return SDC_ASSUMED_TRUE;
	if (sdc_is_among(name, " command exec ") && *rest == '-')
		return SDC_UNDECIDED;
	compiles = sdc_build_command(shell->build, variables,
		sdc_is_among(name, " command exec ") ? rest : list, shell->line,
		sdc_interpreter_is_certain(shell));
	if (strcmp(name, "exec") == 0 && *rest)
		shell->jump = SDC_EXIT;
	return compiles ? SDC_ASSUMED_TRUE : SDC_UNDECIDED;
}
