/*
 * A recursive-descent parser that interprets the script's control flow as it goes.
 *
 * A block that cannot run is parsed without effect. A block that may or may not run is interpreted
 * with its commands marked as uncertain, and the variables that it assigns are unknown afterwards.
 * Loops and function calls move back to an earlier token and parse the body again.
 */
#include "verify/contract/shell/script.h"

#include <stdlib.h>
#include <string.h>

#include "common/tools/text_file.h"
#include "verify/contract/shell/expand.h"
#include "verify/contract/shell/interpreter.h"
#include "verify/contract/word_list.h"

#define MAX_SCRIPT_SIZE MIB
#define MAX_DEPTH 40

struct script_parser {
	struct sdc_interpreter shell;
	const struct sdc_token *functions[SDC_MAX_VARIABLES]; /* bodies, by variable slot */
	unsigned depth;
	unsigned error_line; /* the first line whose syntax is not supported, or 0 */
};

typedef enum sdc_truth parse_fn(struct script_parser *parser);

static parse_fn read_block, read_command;

static bool is_word(const struct script_parser *parser, const char *words)
{
	return parser->shell.at->kind == SDC_TOKEN_WORD &&
		sdc_is_among(parser->shell.at->text, words);
}

static bool take_word(struct script_parser *parser, const char *words)
{
	bool found = is_word(parser, words);

	parser->shell.at += found;
	return found;
}

static bool take(struct script_parser *parser, enum sdc_token_kind kind)
{
	bool found = parser->shell.at->kind == kind;

	parser->shell.at += found;
	return found;
}

static void skip_separators(struct script_parser *parser)
{
	while (take(parser, SDC_TOKEN_SEPARATOR))
		sdc_variables_count_work(&parser->shell.variables, 1);
}

static void require_syntax(struct script_parser *parser, bool valid)
{
	if (!valid && !parser->error_line)
		parser->error_line = parser->shell.at->line;
}

static bool has_stopped(const struct script_parser *parser)
{
	return parser->error_line || parser->shell.variables.aborted;
}

/*
 * Calls @parse for code that runs only if @runs is true. If that is undecided, the variables
 * afterwards cover both cases.
 */
static enum sdc_truth read_branch(
	struct script_parser *parser, enum sdc_truth runs, parse_fn *parse)
{
	struct sdc_interpreter *shell = &parser->shell;
	struct sdc_variable_values before = shell->variables.current;
	enum sdc_truth truth;

	if (runs == SDC_TRUE)
		return parse(parser);
	if (runs == SDC_FALSE || !sdc_interpreter_may_run(shell)) {
		shell->skipped_depth++;
		truth = parse(parser);
		shell->skipped_depth--;
		return truth;
	}
	shell->undecided_depth++;
	truth = parse(parser);
	shell->undecided_depth--;
	/* A failed build makes no library, so assume that a branch that fails is not taken. */
	if (shell->jump == SDC_EXIT_FAILURE) {
		shell->variables.current = before;
	} else {
		sdc_variables_merge(&shell->variables, &before);
		shell->possible_jumps |= shell->jump;
	}
	shell->jump = SDC_NO_JUMP;
	return truth;
}

static enum sdc_truth truth_and(enum sdc_truth a, enum sdc_truth b)
{
	if (a == SDC_FALSE || b == SDC_FALSE)
		return SDC_FALSE;
	return a == SDC_TRUE && b == SDC_TRUE ? SDC_TRUE : SDC_UNDECIDED;
}

static enum sdc_truth truth_or(enum sdc_truth a, enum sdc_truth b)
{
	return sdc_truth_not(truth_and(sdc_truth_not(a), sdc_truth_not(b)));
}

static void read_if(struct script_parser *parser)
{
	enum sdc_truth reached = SDC_TRUE;

	do {
		enum sdc_truth condition = read_branch(parser, reached, read_block);

		require_syntax(parser, take_word(parser, " then "));
		read_branch(parser, truth_and(reached, condition), read_block);
		reached = truth_and(reached, sdc_truth_not(condition));
	} while (!has_stopped(parser) && take_word(parser, " elif "));
	if (take_word(parser, " else "))
		read_branch(parser, reached, read_block);
	require_syntax(parser, take_word(parser, " fi "));
}

static void read_case(struct script_parser *parser)
{
	struct sdc_interpreter *shell = &parser->shell;
	bool may_run = sdc_interpreter_may_run(shell);
	const char *text = may_run ? sdc_expand_string(&shell->variables, shell->at->text) : "";
	enum sdc_truth reached = SDC_TRUE;

	require_syntax(parser, take(parser, SDC_TOKEN_WORD));
	skip_separators(parser);
	require_syntax(parser, take_word(parser, " in "));
	for (skip_separators(parser); !has_stopped(parser) && !take_word(parser, " esac ");
		skip_separators(parser)) {
		enum sdc_truth condition = SDC_FALSE;

		take(parser, SDC_TOKEN_OPEN);
		do {
			const char *word = may_run ? shell->at->text : "";

			condition = truth_or(condition,
				sdc_condition_match(
					sdc_expand_pattern(&shell->variables, word), text));
			require_syntax(parser, take(parser, SDC_TOKEN_WORD));
		} while (take(parser, SDC_TOKEN_PIPE));
		require_syntax(parser, take(parser, SDC_TOKEN_CLOSE));
		read_branch(parser, truth_and(reached, condition), read_block);
		reached = truth_and(reached, sdc_truth_not(condition));
		/* Falling through to the next pattern, with ;& or ;;&, is not supported. */
		require_syntax(
			parser, strcmp(shell->at->text, ";;") == 0 || is_word(parser, " esac "));
		take(parser, SDC_TOKEN_CASE_END);
	}
}

static enum sdc_truth read_loop_body(struct script_parser *parser)
{
	skip_separators(parser);
	require_syntax(parser, take_word(parser, " do "));
	read_block(parser);
	require_syntax(parser, take_word(parser, " done "));
	if (parser->shell.jump == SDC_CONTINUE && !parser->shell.skipped_depth)
		parser->shell.jump = SDC_NO_JUMP;
	return SDC_UNDECIDED;
}

/*
 * Interprets a loop's body once. If it is undecided how often the body runs, a second pass lets
 * each command see the variables that the first pass made unknown.
 */
static void read_iteration(
	struct script_parser *parser, const struct sdc_token *body, enum sdc_truth runs)
{
	for (int i = runs == SDC_TRUE || runs == SDC_FALSE ? 1 : 2; i > 0; i--) {
		parser->shell.at = body;
		read_branch(parser, runs, read_loop_body);
	}
}

static enum sdc_truth read_for(struct script_parser *parser)
{
	struct sdc_interpreter *shell = &parser->shell;
	struct sdc_variables *variables = &shell->variables;
	const char *name = shell->at->text, *list, *item;
	bool may_run = sdc_interpreter_may_run(shell);
	struct sdc_text items = { 0 };
	const struct sdc_token *body;

	/* for ((...)) runs an unknown number of times, with unknown variables. */
	if (sdc_starts_with(name, "((") && shell->at[1].kind == SDC_TOKEN_SEPARATOR) {
		read_command(parser);
		sdc_text_printf(&items, SDC_UNKNOWN_TEXT SDC_FIELD_END);
	} else {
		require_syntax(parser, take(parser, SDC_TOKEN_WORD));
		if (!take_word(parser, " in "))
			sdc_expand_fields(variables, "\"$@\"", &items);
		for (; shell->at->kind == SDC_TOKEN_WORD && !is_word(parser, " do "); shell->at++)
			sdc_expand_fields(variables, may_run ? shell->at->text : "", &items);
	}
	list = sdc_variables_store(variables, &items);
	body = shell->at;
	while (!has_stopped(parser) && sdc_interpreter_may_run(shell) &&
		(item = sdc_list_take(variables, &list))) {
		sdc_text_printf(&items, "%s" SDC_FIELD_END, item);
		sdc_variable_set(
			variables, name, strlen(name), sdc_variables_store(variables, &items));
		read_iteration(parser, body,
			sdc_made_of(item, SDC_UNKNOWN_MARKERS) ? SDC_UNDECIDED : SDC_TRUE);
	}
	/* Move past the body, which an empty list would not have done. */
	read_iteration(parser, body, SDC_FALSE);
	return SDC_UNDECIDED;
}

static enum sdc_truth read_while(struct script_parser *parser)
{
	const struct sdc_token *start = parser->shell.at;
	enum sdc_truth runs;

	do {
		parser->shell.at = start;
		runs = read_block(parser);
		if (strcmp(start[-1].text, "until") == 0)
			runs = sdc_truth_not(runs);
		read_iteration(parser, parser->shell.at, runs);
	} while (runs == SDC_TRUE && !has_stopped(parser) &&
		sdc_interpreter_may_run(&parser->shell) &&
		!(parser->shell.possible_jumps & SDC_BREAK));
	return SDC_UNDECIDED;
}

/* Calls @parse for a loop or a function's body. The @jumps, such as `break`, end there. */
static enum sdc_truth read_jump_scope(struct script_parser *parser, unsigned jumps, parse_fn *parse)
{
	struct sdc_interpreter *shell = &parser->shell;
	struct sdc_variable_values before = shell->variables.current;
	unsigned outer = shell->possible_jumps;
	enum sdc_truth truth;

	if (!sdc_interpreter_may_run(shell))
		return read_branch(parser, SDC_FALSE, parse);
	truth = parse(parser);
	if (shell->possible_jumps & jumps) {
		sdc_variables_merge_after_jump(&shell->variables, &before);
		truth = SDC_UNDECIDED;
	}
	if (shell->jump & jumps) {
		shell->jump = SDC_NO_JUMP;
		truth = SDC_UNDECIDED;
	}
	shell->possible_jumps = outer | (shell->possible_jumps & ~jumps);
	return truth;
}

static enum sdc_truth call_function(
	struct script_parser *parser, const struct sdc_token *body, const char *arguments)
{
	struct sdc_interpreter *shell = &parser->shell;
	struct sdc_locals locals = { .undecided_depth = shell->undecided_depth },
			  *outer = shell->locals;
	size_t slot = sdc_variable_slot(&shell->variables, "@", 1);
	const struct sdc_token *after = shell->at;
	enum sdc_truth truth;

	locals.shadowed[slot] = true;
	locals.outer.values[slot] = shell->variables.current.values[slot];
	shell->variables.current.values[slot] = arguments;
	shell->locals = &locals;
	shell->at = body;
	truth = read_jump_scope(parser, SDC_RETURN, read_command);
	shell->at = after;
	shell->locals = outer;
	for (size_t i = 0; i < SDC_MAX_VARIABLES; i++) {
		if (locals.shadowed[i])
			shell->variables.current.values[i] = locals.outer.values[i];
	}
	return truth;
}

static void define_function(struct script_parser *parser)
{
	struct sdc_interpreter *shell = &parser->shell;
	const char *name = shell->at->text;

	require_syntax(parser, take(parser, SDC_TOKEN_WORD));
	if (take(parser, SDC_TOKEN_OPEN))
		require_syntax(parser, take(parser, SDC_TOKEN_CLOSE));
	skip_separators(parser);
	if (sdc_interpreter_may_run(shell)) {
		size_t slot = sdc_variable_slot(&shell->variables, name, strlen(name));

		/* Redefining a function under an undecided condition is not supported. */
		require_syntax(parser, !shell->undecided_depth || !parser->functions[slot]);
		parser->functions[slot] = shell->at;
	}
	read_branch(parser, SDC_FALSE, read_command);
}

static enum sdc_truth read_simple_command(struct script_parser *parser)
{
	struct sdc_variables *variables = &parser->shell.variables;
	const struct sdc_token *start = parser->shell.at;
	enum sdc_truth truth;
	const char *list = sdc_simple_command_read(&parser->shell, &truth), *rest = list;
	const char *name = sdc_list_take(variables, &rest);

	require_syntax(parser, parser->shell.at != start);
	if (!name)
		return truth;
	for (size_t i = 0; i < variables->count; i++) {
		if (parser->functions[i] && strcmp(variables->names[i], name) == 0)
			return call_function(parser, parser->functions[i], rest);
	}
	return sdc_simple_command_interpret(&parser->shell, list);
}

/* What a subshell assigns is lost at its end, and an exit ends only the subshell. */
static void leave_subshell(
	struct script_parser *parser, const struct sdc_variable_values *before, bool may_have_run)
{
	if (may_have_run) {
		parser->shell.variables.current = *before;
		parser->shell.jump = SDC_NO_JUMP;
	}
}

static enum sdc_truth read_subshell(struct script_parser *parser)
{
	struct sdc_variable_values before = parser->shell.variables.current;
	bool may_run = sdc_interpreter_may_run(&parser->shell);
	struct sdc_locals own = { 0 }, *outer = parser->shell.locals;
	enum sdc_truth truth;

	parser->shell.locals = outer ? &own : NULL;
	truth = read_block(parser);
	parser->shell.locals = outer;
	require_syntax(parser, take(parser, SDC_TOKEN_CLOSE));
	leave_subshell(parser, &before, may_run);
	return truth;
}

static enum sdc_truth read_command(struct script_parser *parser)
{
	const struct sdc_token *first = parser->shell.at;
	enum sdc_truth truth = SDC_UNDECIDED;

	require_syntax(parser, parser->depth < MAX_DEPTH);
	if (!sdc_variables_count_work(&parser->shell.variables, 64) || has_stopped(parser))
		return truth;
	parser->depth++;
	if (take_word(parser, " if ")) {
		read_if(parser);
	} else if (take_word(parser, " case ")) {
		read_case(parser);
	} else if (take_word(parser, " for ")) {
		read_jump_scope(parser, SDC_BREAK | SDC_CONTINUE, read_for);
	} else if (take_word(parser, " while until ")) {
		read_jump_scope(parser, SDC_BREAK | SDC_CONTINUE, read_while);
	} else if (take_word(parser, " { ")) {
		truth = read_block(parser);
		require_syntax(parser, take_word(parser, " } "));
	} else if (take(parser, SDC_TOKEN_OPEN)) {
		truth = read_subshell(parser);
	} else if (take_word(parser, " function ") ||
		(first->kind == SDC_TOKEN_WORD && first[1].kind == SDC_TOKEN_OPEN)) {
		define_function(parser);
	} else {
		truth = read_simple_command(parser);
	}
	parser->depth--;
	return truth;
}

static enum sdc_truth read_pipeline(struct script_parser *parser)
{
	struct sdc_variable_values before = parser->shell.variables.current;
	bool may_run = sdc_interpreter_may_run(&parser->shell), negated = take_word(parser, " ! ");
	enum sdc_truth truth = read_command(parser);

	while (!has_stopped(parser) && take(parser, SDC_TOKEN_PIPE)) {
		leave_subshell(parser, &before, may_run);
		skip_separators(parser);
		read_command(parser);
		leave_subshell(parser, &before, may_run);
		truth = SDC_UNDECIDED;
	}
	return negated ? sdc_truth_not(truth) : truth;
}

static enum sdc_truth read_and_or_list(struct script_parser *parser)
{
	enum sdc_truth truth = read_pipeline(parser), next;

	while (!has_stopped(parser)) {
		bool is_and = take(parser, SDC_TOKEN_AND);

		if (!is_and && !take(parser, SDC_TOKEN_OR))
			break;
		skip_separators(parser);
		if (is_and && truth == SDC_ASSUMED_TRUE) {
			next = read_pipeline(parser);
			truth = next == SDC_TRUE ? SDC_ASSUMED_TRUE : next;
		} else if (is_and) {
			truth = truth_and(truth, read_branch(parser, truth, read_pipeline));
		} else {
			parser->shell.after_or = parser->shell.at;
			truth = truth_or(
				truth, read_branch(parser, sdc_truth_not(truth), read_pipeline));
		}
	}
	return truth;
}

static enum sdc_truth read_block(struct script_parser *parser)
{
	enum sdc_truth truth = SDC_UNDECIDED;

	for (skip_separators(parser); !has_stopped(parser); skip_separators(parser)) {
		enum sdc_token_kind kind = parser->shell.at->kind;

		if (kind == SDC_TOKEN_END || kind == SDC_TOKEN_CLOSE ||
			kind == SDC_TOKEN_CASE_END ||
			is_word(parser, " then elif else fi do done esac } "))
			break;
		truth = read_and_or_list(parser);
	}
	return truth;
}

/* Returns false only if memory runs out. */
static bool interpret(const struct sdc_tokens *tokens, struct sdc_build *build)
{
	static const char *const preset_variables[] = { "PWD", "HOME", "PATH", "BASH_SOURCE",
		"OSTYPE" };
	struct script_parser parser = { .shell = {
						.build = build, .at = tokens->items, .line = 1 } };
	struct sdc_variables *variables = &parser.shell.variables;

	variables->work_limit = build->work_limit;
	sdc_variable_set(variables, "@", 1, "OUTDIR" SDC_FIELD_END);
	for (size_t i = 0; i < ARRAY_LEN(preset_variables); i++)
		sdc_variable_set(variables, preset_variables[i], strlen(preset_variables[i]),
			SDC_UNKNOWN_NON_FLAG SDC_FIELD_END);
	read_block(&parser);
	require_syntax(&parser, parser.shell.at->kind == SDC_TOKEN_END);
	if (variables->aborted)
		sdc_build_add_unresolved(build, parser.shell.line, true,
			"the script has too many steps or variables to follow further");
	else if (tokens->error_line || parser.error_line)
		sdc_build_add_unresolved(build,
			tokens->error_line ? tokens->error_line : parser.error_line, true,
			"this syntax is not understood, so the rest is not read");
	sdc_variables_free(variables);
	return !variables->out_of_memory;
}

/* True unless a #! line names an interpreter that is not a Bourne-style shell. */
static bool is_shell_script(const char *text)
{
	const char *end = text + strcspn(text, "\n");

	if (!sdc_starts_with(text, "#!"))
		return true;
	for (const char *at = text + 2; at < end; at += strcspn(at, "/ \t\n") + 1) {
		char name[8] = "";

		memcpy(name, at, MIN(sizeof(name) - 1, strcspn(at, "/ \t\n")));
		if (sdc_is_among(name, " sh bash dash ash ksh "))
			return true;
	}
	return false;
}

/* A CR that does not end a line is kept: to the shell it is an ordinary character. */
static void convert_crlf(struct sdc_text *text)
{
	text->length = 0;
	for (const char *from = text->data; *from; from++) {
		if (*from != '\r' || (from[1] != '\n' && from[1] != '\0'))
			text->data[text->length++] = *from;
	}
	text->data[text->length] = '\0';
}

enum sidecar_status sdc_script_read(
	const char *path, struct sdc_build *build, struct sdc_report *report)
{
	struct sdc_tokens tokens = { 0 };
	struct sdc_text text = { 0 };
	struct sdc_file_info info;
	enum sidecar_status status = sdc_text_file_read(path, MAX_SCRIPT_SIZE, &text, report);

	if (status != SIDECAR_OK)
		goto done;
	/* A NUL, or a byte that variables.h reserves as a marker. */
	if (strcspn(text.data, SDC_FIELD_END SDC_UNKNOWN_MARKERS) != text.length) {
		sdc_build_add_unresolved(
			build, 1, true, "the file is not plain text (is it saved as UTF-16?)");
		goto done;
	}
	convert_crlf(&text);
	/* The text is shorter than the file if a CR or a byte order mark was dropped. */
	if (sdc_os_info(SDC_WORKING_FOLDER, path, &info) == 0 && text.length < info.size)
		sdc_note(report, path,
			"was read without its CRLF line ends or byte order mark" SDC_FIX
			"save it without them, as a Linux shell needs");
	if (!is_shell_script(text.data))
		sdc_build_add_unresolved(build, 1, true, "only sh and bash scripts are read");
	else if (!sdc_tokens_read(text.data, &tokens) || !interpret(&tokens, build))
		status = sdc_fail_memory(report);
done:
	sdc_tokens_free(&tokens);
	sdc_text_free(&text);
	return status;
}
