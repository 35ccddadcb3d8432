/*
 * Follows a script's blocks. One that the text rules out is skipped; one that it leaves open is
 * read as uncertain, and what it assigns is unknown afterwards.
 */
#include "verify/contract/shell/script.h"

#include <stdlib.h>
#include <string.h>

#include "common/tools/text_file.h"
#include "verify/contract/shell/expand.h"
#include "verify/contract/shell/interpreter.h"

#define MAX_SCRIPT_SIZE MIB
#define MAX_DEPTH 40

struct walk {
	struct sdc_script_reading reading;
	const struct sdc_token *functions[SDC_MAX_VARIABLES]; /* bodies, by their names' slots */
	unsigned depth;
	unsigned bad_line; /* where the syntax was not understood */
};

typedef enum sdc_truth part_fn(struct walk *walk);

static part_fn block, command;

static bool is_word(const struct walk *walk, const char *words)
{
	return walk->reading.at->kind == SDC_TOKEN_WORD &&
		sdc_is_among(walk->reading.at->text, words);
}

static bool take_word(struct walk *walk, const char *words)
{
	bool found = is_word(walk, words);

	walk->reading.at += found;
	return found;
}

static bool take(struct walk *walk, enum sdc_token_kind kind)
{
	bool found = walk->reading.at->kind == kind;

	walk->reading.at += found;
	return found;
}

static void skip_separators(struct walk *walk)
{
	while (take(walk, SDC_TOKEN_SEPARATOR))
		sdc_variables_spend(&walk->reading.variables, 1);
}

static void require(struct walk *walk, bool understood)
{
	if (!understood && !walk->bad_line)
		walk->bad_line = walk->reading.at->line;
}

static bool stopped(const struct walk *walk)
{
	return walk->bad_line || walk->reading.variables.exhausted;
}

/* Reads a @part that runs only where @runs holds. */
static enum sdc_truth branch(struct walk *walk, enum sdc_truth runs, part_fn *part)
{
	struct sdc_script_reading *reading = &walk->reading;
	struct sdc_snapshot before = reading->variables.now;
	enum sdc_truth truth;

	if (runs == SDC_TRUE)
		return part(walk);
	if (runs == SDC_FALSE || !sdc_reading_is_live(reading)) {
		reading->skipping++;
		truth = part(walk);
		reading->skipping--;
		return truth;
	}
	reading->undecided++;
	truth = part(walk);
	reading->undecided--;
	/* A build that gives up makes no library, so for any library this part did not run. */
	if (reading->jump == SDC_GIVE_UP) {
		reading->variables.now = before;
	} else {
		sdc_variables_merge(&reading->variables, &before);
		reading->possible_jumps |= reading->jump;
	}
	reading->jump = SDC_NO_JUMP;
	return truth;
}

static enum sdc_truth both(enum sdc_truth a, enum sdc_truth b)
{
	if (a == SDC_FALSE || b == SDC_FALSE)
		return SDC_FALSE;
	return a == SDC_TRUE && b == SDC_TRUE ? SDC_TRUE : SDC_UNDECIDED;
}

static enum sdc_truth any(enum sdc_truth a, enum sdc_truth b)
{
	return sdc_truth_not(both(sdc_truth_not(a), sdc_truth_not(b)));
}

static void read_if(struct walk *walk)
{
	enum sdc_truth reached = SDC_TRUE;

	do {
		enum sdc_truth holds = branch(walk, reached, block);

		require(walk, take_word(walk, " then "));
		branch(walk, both(reached, holds), block);
		reached = both(reached, sdc_truth_not(holds));
	} while (!stopped(walk) && take_word(walk, " elif "));
	if (take_word(walk, " else "))
		branch(walk, reached, block);
	require(walk, take_word(walk, " fi "));
}

static void read_case(struct walk *walk)
{
	struct sdc_script_reading *reading = &walk->reading;
	bool live = sdc_reading_is_live(reading);
	const char *text = live ? sdc_expand_string(&reading->variables, reading->at->text) : "";
	enum sdc_truth reached = SDC_TRUE;

	require(walk, take(walk, SDC_TOKEN_WORD));
	skip_separators(walk);
	require(walk, take_word(walk, " in "));
	for (skip_separators(walk); !stopped(walk) && !take_word(walk, " esac ");
		skip_separators(walk)) {
		enum sdc_truth holds = SDC_FALSE;

		take(walk, SDC_TOKEN_OPEN);
		do {
			const char *word = live ? reading->at->text : "";

			holds = any(holds,
				sdc_condition_match(
					sdc_expand_pattern(&reading->variables, word), text));
			require(walk, take(walk, SDC_TOKEN_WORD));
		} while (take(walk, SDC_TOKEN_PIPE));
		require(walk, take(walk, SDC_TOKEN_CLOSE));
		branch(walk, both(reached, holds), block);
		reached = both(reached, sdc_truth_not(holds));
		/* Falling through to the next arm is not followed. */
		require(walk, strcmp(reading->at->text, ";;") == 0 || is_word(walk, " esac "));
		take(walk, SDC_TOKEN_CASE_END);
	}
}

static enum sdc_truth loop_body(struct walk *walk)
{
	skip_separators(walk);
	require(walk, take_word(walk, " do "));
	block(walk);
	require(walk, take_word(walk, " done "));
	if (walk->reading.jump == SDC_CONTINUE && !walk->reading.skipping)
		walk->reading.jump = SDC_NO_JUMP;
	return SDC_UNDECIDED;
}

/* For an unknown number of turns, a second one sees what the first has made unknown. */
static void turn(struct walk *walk, const struct sdc_token *body, enum sdc_truth runs)
{
	for (int i = runs == SDC_TRUE || runs == SDC_FALSE ? 1 : 2; i > 0; i--) {
		walk->reading.at = body;
		branch(walk, runs, loop_body);
	}
}

static enum sdc_truth read_for(struct walk *walk)
{
	struct sdc_script_reading *reading = &walk->reading;
	struct sdc_variables *variables = &reading->variables;
	const char *name = reading->at->text, *list, *item;
	bool live = sdc_reading_is_live(reading);
	struct sdc_text items = { 0 };
	const struct sdc_token *body;

	/* A counting loop, for ((...)), makes its variables unknown as any arithmetic does. */
	if (sdc_starts_with(name, "((") && reading->at[1].kind == SDC_TOKEN_SEPARATOR) {
		command(walk);
		sdc_text_printf(&items, SDC_ANYTHING SDC_FIELD);
	} else {
		require(walk, take(walk, SDC_TOKEN_WORD));
		if (!take_word(walk, " in "))
			sdc_expand_fields(variables, "\"$@\"", &items);
		for (; reading->at->kind == SDC_TOKEN_WORD && !is_word(walk, " do "); reading->at++)
			sdc_expand_fields(variables, live ? reading->at->text : "", &items);
	}
	list = sdc_variables_keep(variables, &items);
	body = reading->at;
	while (!stopped(walk) && sdc_reading_is_live(reading) &&
		(item = sdc_list_take(variables, &list))) {
		sdc_text_printf(&items, "%s" SDC_FIELD, item);
		sdc_variable_set(
			variables, name, strlen(name), sdc_variables_keep(variables, &items));
		turn(walk, body, sdc_made_of(item, SDC_UNKNOWN) ? SDC_UNDECIDED : SDC_TRUE);
	}
	turn(walk, body, SDC_FALSE);
	return SDC_UNDECIDED;
}

static enum sdc_truth read_while(struct walk *walk)
{
	const struct sdc_token *start = walk->reading.at;
	enum sdc_truth runs;

	do {
		walk->reading.at = start;
		runs = block(walk);
		if (strcmp(start[-1].text, "until") == 0)
			runs = sdc_truth_not(runs);
		turn(walk, walk->reading.at, runs);
	} while (runs == SDC_TRUE && !stopped(walk) && sdc_reading_is_live(&walk->reading) &&
		!(walk->reading.possible_jumps & SDC_BREAK));
	return SDC_UNDECIDED;
}

/* Reads a loop or a function's body, at whose end the @jumps land. */
static enum sdc_truth landing(struct walk *walk, unsigned jumps, part_fn *part)
{
	struct sdc_script_reading *reading = &walk->reading;
	struct sdc_snapshot before = reading->variables.now;
	unsigned outer = reading->possible_jumps;
	enum sdc_truth truth;

	if (!sdc_reading_is_live(reading))
		return branch(walk, SDC_FALSE, part);
	truth = part(walk);
	if (reading->possible_jumps & jumps) {
		sdc_variables_merge_midway(&reading->variables, &before);
		truth = SDC_UNDECIDED;
	}
	if (reading->jump & jumps) {
		reading->jump = SDC_NO_JUMP;
		truth = SDC_UNDECIDED;
	}
	reading->possible_jumps = outer | (reading->possible_jumps & ~jumps);
	return truth;
}

static enum sdc_truth call(struct walk *walk, const struct sdc_token *body, const char *arguments)
{
	struct sdc_script_reading *reading = &walk->reading;
	struct sdc_locals locals = { .undecided = reading->undecided }, *outer = reading->locals;
	size_t slot = sdc_variable_slot(&reading->variables, "@", 1);
	const struct sdc_token *after = reading->at;
	enum sdc_truth truth;

	locals.hidden[slot] = true;
	locals.outer.of[slot] = reading->variables.now.of[slot];
	reading->variables.now.of[slot] = arguments;
	reading->locals = &locals;
	reading->at = body;
	truth = landing(walk, SDC_RETURN, command);
	reading->at = after;
	reading->locals = outer;
	for (size_t i = 0; i < SDC_MAX_VARIABLES; i++) {
		if (locals.hidden[i])
			reading->variables.now.of[i] = locals.outer.of[i];
	}
	return truth;
}

static void define(struct walk *walk)
{
	struct sdc_script_reading *reading = &walk->reading;
	const char *name = reading->at->text;

	require(walk, take(walk, SDC_TOKEN_WORD));
	if (take(walk, SDC_TOKEN_OPEN))
		require(walk, take(walk, SDC_TOKEN_CLOSE));
	skip_separators(walk);
	if (sdc_reading_is_live(reading)) {
		size_t slot = sdc_variable_slot(&reading->variables, name, strlen(name));

		/* Of two bodies, which one a call would get is not followed. */
		require(walk, !reading->undecided || !walk->functions[slot]);
		walk->functions[slot] = reading->at;
	}
	branch(walk, SDC_FALSE, command);
}

static enum sdc_truth simple_command(struct walk *walk)
{
	struct sdc_variables *variables = &walk->reading.variables;
	const struct sdc_token *start = walk->reading.at;
	enum sdc_truth truth;
	const char *list = sdc_statement_read(&walk->reading, &truth), *rest = list;
	const char *name = sdc_list_take(variables, &rest);

	require(walk, walk->reading.at != start);
	if (!name)
		return truth;
	for (size_t i = 0; i < variables->count; i++) {
		if (walk->functions[i] && strcmp(variables->names[i], name) == 0)
			return call(walk, walk->functions[i], rest);
	}
	return sdc_statement_follow(&walk->reading, list);
}

/* What a subshell assigns is lost at its end, and an exit ends only the subshell. */
static void leave_subshell(struct walk *walk, const struct sdc_snapshot *before, bool was_live)
{
	if (was_live) {
		walk->reading.variables.now = *before;
		walk->reading.jump = SDC_NO_JUMP;
	}
}

static enum sdc_truth subshell(struct walk *walk)
{
	struct sdc_snapshot before = walk->reading.variables.now;
	bool live = sdc_reading_is_live(&walk->reading);
	struct sdc_locals own = { 0 }, *outer = walk->reading.locals;
	enum sdc_truth truth;

	walk->reading.locals = outer ? &own : NULL;
	truth = block(walk);
	walk->reading.locals = outer;
	require(walk, take(walk, SDC_TOKEN_CLOSE));
	leave_subshell(walk, &before, live);
	return truth;
}

static enum sdc_truth command(struct walk *walk)
{
	const struct sdc_token *first = walk->reading.at;
	enum sdc_truth truth = SDC_UNDECIDED;

	require(walk, walk->depth < MAX_DEPTH);
	if (!sdc_variables_spend(&walk->reading.variables, 64) || stopped(walk))
		return truth;
	walk->depth++;
	if (take_word(walk, " if ")) {
		read_if(walk);
	} else if (take_word(walk, " case ")) {
		read_case(walk);
	} else if (take_word(walk, " for ")) {
		landing(walk, SDC_BREAK | SDC_CONTINUE, read_for);
	} else if (take_word(walk, " while until ")) {
		landing(walk, SDC_BREAK | SDC_CONTINUE, read_while);
	} else if (take_word(walk, " { ")) {
		truth = block(walk);
		require(walk, take_word(walk, " } "));
	} else if (take(walk, SDC_TOKEN_OPEN)) {
		truth = subshell(walk);
	} else if (take_word(walk, " function ") ||
		(first->kind == SDC_TOKEN_WORD && first[1].kind == SDC_TOKEN_OPEN)) {
		define(walk);
	} else {
		truth = simple_command(walk);
	}
	walk->depth--;
	return truth;
}

static enum sdc_truth pipeline(struct walk *walk)
{
	struct sdc_snapshot before = walk->reading.variables.now;
	bool live = sdc_reading_is_live(&walk->reading), negated = take_word(walk, " ! ");
	enum sdc_truth truth = command(walk);

	while (!stopped(walk) && take(walk, SDC_TOKEN_PIPE)) {
		leave_subshell(walk, &before, live);
		skip_separators(walk);
		command(walk);
		leave_subshell(walk, &before, live);
		truth = SDC_UNDECIDED;
	}
	return negated ? sdc_truth_not(truth) : truth;
}

static enum sdc_truth chain(struct walk *walk)
{
	enum sdc_truth truth = pipeline(walk), next;

	while (!stopped(walk)) {
		bool is_and = take(walk, SDC_TOKEN_AND);

		if (!is_and && !take(walk, SDC_TOKEN_OR))
			break;
		skip_separators(walk);
		if (is_and && truth == SDC_LIKELY) {
			next = pipeline(walk);
			truth = next == SDC_TRUE ? SDC_LIKELY : next;
		} else if (is_and) {
			truth = both(truth, branch(walk, truth, pipeline));
		} else {
			walk->reading.fallback = walk->reading.at;
			truth = any(truth, branch(walk, sdc_truth_not(truth), pipeline));
		}
	}
	return truth;
}

static enum sdc_truth block(struct walk *walk)
{
	enum sdc_truth truth = SDC_UNDECIDED;

	for (skip_separators(walk); !stopped(walk); skip_separators(walk)) {
		enum sdc_token_kind kind = walk->reading.at->kind;

		if (kind == SDC_TOKEN_END || kind == SDC_TOKEN_CLOSE ||
			kind == SDC_TOKEN_CASE_END ||
			is_word(walk, " then elif else fi do done esac } "))
			break;
		truth = chain(walk);
	}
	return truth;
}

static bool follow(const struct sdc_tokens *tokens, struct sdc_build *build)
{
	static const char *const paths[] = { "PWD", "HOME", "PATH", "BASH_SOURCE", "OSTYPE" };
	struct walk walk = { .reading = { .build = build, .at = tokens->items, .line = 1 } };
	struct sdc_variables *variables = &walk.reading.variables;

	sdc_variable_set(variables, "@", 1, "OUTDIR" SDC_FIELD);
	for (size_t i = 0; i < ARRAY_LEN(paths); i++)
		sdc_variable_set(variables, paths[i], strlen(paths[i]), SDC_NO_FLAG SDC_FIELD);
	block(&walk);
	require(&walk, walk.reading.at->kind == SDC_TOKEN_END);
	if (variables->exhausted)
		sdc_build_doubt(build, walk.reading.line, true,
			"the script has too many steps or variables to follow further");
	else if (tokens->bad_line || walk.bad_line)
		sdc_build_doubt(build, tokens->bad_line ? tokens->bad_line : walk.bad_line, true,
			"this syntax is not understood, so the rest is not read");
	sdc_variables_free(variables);
	return !variables->out_of_memory;
}

static bool is_shell(const char *text)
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
	if (strcspn(text.data, SDC_FIELD SDC_UNKNOWN) != text.length) {
		sdc_build_doubt(
			build, 1, true, "the file is not plain text (is it saved as UTF-16?)");
		goto done;
	}
	convert_crlf(&text);
	if (sdc_os_info(SDC_WORKING_FOLDER, path, &info) == 0 && text.length < info.size)
		sdc_note(report, path,
			"was read without its CRLF line ends or byte order mark" SDC_FIX
			"a Linux shell needs it saved that way");
	if (!is_shell(text.data))
		sdc_build_doubt(build, 1, true, "only sh and bash scripts are read");
	else if (!sdc_tokens_read(text.data, &tokens) || !follow(&tokens, build))
		status = sdc_fail_memory(report);
done:
	sdc_tokens_free(&tokens);
	sdc_text_free(&text);
	return status;
}
