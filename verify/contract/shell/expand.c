/* Implements the forms of $ that need only the script's text. Any other form gives unknown text. */
#include "verify/contract/shell/expand.h"

#include <stdlib.h>
#include <string.h>

#include "verify/contract/shell/tokens.h"

#define UNKNOWN_LIST SDC_UNKNOWN_TEXT SDC_FIELD_END

enum expansion_mode { FIELDS, STRING, PATTERN };

struct expansion {
	struct sdc_variables *variables;
	enum expansion_mode mode;
	struct sdc_text *out;
	bool in_field; /* a field has begun, though it may be empty */
	bool saw_at_list; /* the quotes hold "$@", which gives no field if the list is empty */
};

struct shell_parameter {
	const char *name;
	size_t length; /* of the name; 0 if it cannot be assigned, such as $1 or ${a[2]} */
	const char *list; /* its value, or NULL */
	bool separate; /* $@ or ${a[@]}: one field for each element, even in quotes */
};

static void expand(struct expansion *e, const char *at, const char *end, bool quoted, bool inner);

static const char *expand_to_string(
	struct sdc_variables *variables, const char *at, const char *end, enum expansion_mode mode)
{
	struct sdc_text text = { 0 };

	expand(&(struct expansion){ variables, mode, &text, false, false }, at, end, false, false);
	return sdc_variables_store(variables, &text);
}

static void end_field(struct expansion *e)
{
	if (e->in_field)
		sdc_text_append(e->out, SDC_FIELD_END, 1);
	e->in_field = false;
}

static void put_char(struct expansion *e, char c, bool quoted)
{
	if (e->mode == FIELDS && !quoted && strchr(" \t\n", c)) {
		end_field(e);
		return;
	}
	if (e->mode == PATTERN && quoted && strchr("*?[\\", c))
		sdc_text_append(e->out, "\\", 1);
	/* An unquoted * expands to file names, which are not known. */
	sdc_text_append(
		e->out, e->mode == FIELDS && !quoted && c == '*' ? SDC_UNKNOWN_NON_FLAG : &c, 1);
	e->in_field = true;
}

static void put_list(struct expansion *e, const char *list, bool separate, bool quoted)
{
	const char *ifs = e->variables->current.values[sdc_variable_slot(e->variables, "IFS", 3)];

	/* A custom IFS is not implemented: what it would split or join becomes unknown. */
	if (ifs && *list &&
		(quoted ? !separate && list[strcspn(list, SDC_FIELD_END) + 1] : e->mode == FIELDS))
		list = UNKNOWN_LIST;
	e->saw_at_list |= separate;
	for (; *list; list++) {
		if (*list != SDC_FIELD_END[0]) {
			put_char(e, *list, quoted);
			continue;
		}
		e->in_field |= quoted;
		if (list[1] && separate && e->mode == FIELDS)
			end_field(e);
		else if (list[1])
			put_char(e, ' ', quoted);
	}
}

static const char *single_element_list(struct sdc_variables *variables, const char *element)
{
	struct sdc_text text = { 0 };

	sdc_text_printf(&text, "%s" SDC_FIELD_END, element);
	return sdc_variables_store(variables, &text);
}

static long element_count(const char *list)
{
	long count = 0;

	for (; list && *list; list++)
		count += *list == SDC_FIELD_END[0];
	return count;
}

/* An element that is only a marker for unknown text may stand for any number of elements. */
static bool has_known_length(const char *list)
{
	for (; list && *list; list += strcspn(list, SDC_FIELD_END) + 1) {
		if (strchr(SDC_UNKNOWN_MARKERS, list[0]) && list[1] == SDC_FIELD_END[0])
			return false;
	}
	return true;
}

static const char *expand_list_length(struct sdc_variables *variables, const char *list)
{
	struct sdc_text text = { 0 };

	if (!has_known_length(list))
		return SDC_UNKNOWN_NON_FLAG SDC_FIELD_END;
	sdc_text_printf(&text, "%ld" SDC_FIELD_END, element_count(list));
	return sdc_variables_store(variables, &text);
}

/*
 * Returns element @index as a list, or NULL if there is none. A negative index counts from the end.
 */
static const char *list_element(struct sdc_variables *variables, const char *list, long index)
{
	const char *element;

	if (!list)
		return NULL;
	if (index != 0 && !has_known_length(list))
		return UNKNOWN_LIST;
	index += index < 0 ? element_count(list) : 0;
	while ((element = sdc_list_take(variables, &list)) && index != 0)
		index--;
	return element ? single_element_list(variables, element) : NULL;
}

/*
 * Parses a parameter's name and, if @braced, its subscript, and looks up its value. Returns what
 * follows.
 */
static const char *read_parameter(
	struct sdc_variables *variables, const char *at, bool braced, struct shell_parameter *p)
{
	const char *arguments = sdc_variable_get(variables, "@", 1);
	size_t digits = strspn(at, SDC_DIGITS);
	char *after;
	long index;

	*p = (struct shell_parameter){ .name = at, .length = strspn(at, SDC_NAME_CHARACTERS) };
	if (digits) {
		index = braced ? strtol(at, NULL, 10) : *at - '0';
		p->length = 0;
		p->list = index ? list_element(variables, arguments, index - 1)
				: SDC_UNKNOWN_NON_FLAG SDC_FIELD_END;
		return at + (braced ? digits : 1);
	}
	if (p->length == 0) {
		p->separate = *at == '@';
		p->list = *at == '@' || *at == '*' ? arguments
			: *at == '#'               ? expand_list_length(variables, arguments)
						   : UNKNOWN_LIST;
		return at + 1;
	}
	p->list = sdc_variable_get(variables, at, p->length);
	at += p->length;
	if (!braced || *at != '[') {
		p->list = list_element(variables, p->list, 0);
		return at;
	}
	p->length = 0;
	p->separate = at[1] == '@';
	if (sdc_starts_with(at, "[@]") || sdc_starts_with(at, "[*]"))
		return at + 3;
	index = strtol(at + 1, &after, 10);
	p->list = *after == ']' ? list_element(variables, p->list, index) : UNKNOWN_LIST;
	return after + (*after == ']');
}

static bool matches_pattern(
	struct sdc_variables *variables, const char *pattern, const char *text, size_t length)
{
	char piece[1024];

	variables->aborted |= length >= sizeof(piece);
	if (!sdc_variables_count_work(variables, length + strlen(pattern) + 1))
		return false;
	memcpy(piece, text, length);
	piece[length] = '\0';
	return sdc_os_pattern_matches(pattern, piece);
}

/* ${name#pattern} and ${name%pattern}. ## and %% remove the longest match. */
static void remove_affix(struct sdc_variables *variables, const char *text, const char *op,
	const char *pattern, struct sdc_text *out)
{
	size_t length = strlen(text);

	for (size_t i = 0; i <= length; i++) {
		size_t cut = op[1] == op[0] ? length - i : i;

		if (matches_pattern(
			    variables, pattern, *op == '#' ? text : text + length - cut, cut)) {
			sdc_text_append(out, *op == '#' ? text + cut : text, length - cut);
			return;
		}
	}
	sdc_text_append(out, text, length);
}

/* ${name/pattern/replacement}, or with @all ${name//pattern/replacement}. */
static void replace_matches(struct sdc_variables *variables, const char *text, bool all,
	const char *pattern, const char *replacement, struct sdc_text *out)
{
	for (bool searching = true; *text && !variables->aborted;) {
		size_t length = searching ? strlen(text) : 0;

		while (length && !matches_pattern(variables, pattern, text, length))
			length--;
		sdc_text_append(out, length ? replacement : text, length ? strlen(replacement) : 1);
		sdc_variables_count_work(variables, length ? strlen(replacement) : 1);
		text += MAX(length, 1);
		searching = searching && (all || !length);
	}
}

/* Applies the #, % or / operator at @op to each element of @list. */
static const char *apply_pattern_operator(
	struct sdc_variables *variables, const char *list, const char *op, const char *end)
{
	const char *start = op + 1 + (op[1] == op[0]), *middle = start, *pattern, *replacement,
		   *text;
	struct sdc_text out = { 0 };

	while (middle && middle < end && (*op != '/' || *middle != '/'))
		middle = sdc_skip_word_part(middle, false);
	if (!middle || middle > end || (*op == '/' && strchr("#%", *start)))
		return UNKNOWN_LIST;
	pattern = expand_to_string(variables, start, middle, PATTERN);
	replacement = expand_to_string(variables, MIN(middle + 1, end), end, STRING);
	if (!sdc_is_known(pattern) || strstr(list, SDC_UNKNOWN_TEXT))
		return UNKNOWN_LIST;
	while ((text = sdc_list_take(variables, &list))) {
		if (!sdc_is_known(text))
			sdc_text_append(&out, SDC_UNKNOWN_NON_FLAG, 1);
		else if (*op == '/')
			replace_matches(variables, text, op[1] == '/', pattern, replacement, &out);
		else
			remove_affix(variables, text, op, pattern, &out);
		sdc_text_append(&out, SDC_FIELD_END, 1);
	}
	return sdc_variables_store(variables, &out);
}

/* ${name:-word}, and the same with =, + or ?. @op points at the colon, if there is one. */
static void put_default(struct expansion *e, const struct shell_parameter *p, const char *op,
	const char *end, bool quoted)
{
	bool colon = *op == ':';
	bool absent = !p->list || !*p->list || (colon && strcmp(p->list, SDC_FIELD_END) == 0);
	const char *word = op + colon + 1, *list = p->list;

	if (!absent && sdc_made_of(list, SDC_UNKNOWN_MARKERS SDC_FIELD_END)) {
		/* The value may be empty, and the word may hold a -gencode flag. */
		if (memmem(word, (size_t)(end - word), "code", 4) && op[colon] != '?')
			list = UNKNOWN_LIST;
	} else if (op[colon] == (absent ? '-' : '+')) {
		expand(e, word, end, quoted, true);
		return;
	} else if (absent && op[colon] == '=' && p->length) {
		list = single_element_list(
			e->variables, expand_to_string(e->variables, word, end, STRING));
		sdc_variable_set(e->variables, p->name, p->length, list);
	} else if (absent) {
		/* With ?, whoever runs the script must supply a value, which is unknown. */
		list = op[colon] == '?' ? UNKNOWN_LIST : "";
		if (op[colon] == '?' && p->length)
			sdc_variable_set(e->variables, p->name, p->length, list);
	}
	put_list(e, list, p->separate, quoted);
}

/* Expands ${...}, whose contents run from @at to @end. */
static void put_braced(struct expansion *e, const char *at, const char *end, bool quoted)
{
	bool is_length = *at == '#' && at + 1 < end;
	struct shell_parameter p;
	const char *op = read_parameter(e->variables, at + is_length, true, &p);
	const char *list = p.list ? p.list : "";

	if (is_length) {
		list = op == end && strchr("@*", end[-2]) ? expand_list_length(e->variables, list)
							  : SDC_UNKNOWN_NON_FLAG SDC_FIELD_END;
	} else if (op < end && strchr("-=+?", op[*op == ':'])) {
		put_default(e, &p, op, end, quoted);
		return;
	} else if (op < end && strchr("#%/", *op)) {
		list = apply_pattern_operator(e->variables, list, op, end);
	} else if (op != end) {
		list = UNKNOWN_LIST;
	}
	put_list(e, list, p.separate, quoted);
}

/* A command's output is never known, but some common commands cannot print an nvcc flag. */
static char marker_for_output(const char *command, const char *end)
{
	static const char *const flagless[] = { "cd ", "CDPATH=", "pwd", "dirname ", "basename ",
		"realpath ", "readlink ", "mktemp", "command -v ", "which ", "nproc", "uname",
		"pkg-config ", "find ", "ls " };

	command += strspn(command, " \t\n");
	for (size_t i = 0; i < ARRAY_LEN(flagless); i++) {
		if (command < end && sdc_starts_with(command, flagless[i]) &&
			!memmem(command, (size_t)(end - command), "code", 4))
			return SDC_UNKNOWN_NON_FLAG[0];
	}
	return SDC_UNKNOWN_TEXT[0];
}

static void put_double_quoted(struct expansion *e, const char *at, const char *end)
{
	e->saw_at_list = false;
	expand(e, at, end, true, true);
	e->in_field |= !e->saw_at_list;
}

/*
 * Expands the text from @at to @end. @quoted means inside double quotes. @inner means inside those
 * or ${...}, where { does not start a brace expansion.
 */
static void expand(struct expansion *e, const char *at, const char *end, bool quoted, bool inner)
{
	while (at < end && sdc_variables_count_work(e->variables, 1)) {
		const char *next = sdc_skip_word_part(at, quoted);
		struct shell_parameter p;

		if (!next || next > end) {
			put_char(e, SDC_UNKNOWN_TEXT[0], true);
			return;
		}
		if (*at == '\\' && next == at + 2) {
			if (quoted && !strchr("$`\"\\\n", at[1]))
				put_char(e, '\\', true);
			if (at[1] != '\n')
				put_char(e, at[1], true);
		} else if (*at == '\'' && !quoted) {
			for (e->in_field = true; ++at < next - 1;)
				put_char(e, *at, true);
		} else if (*at == '"') {
			put_double_quoted(e, at + 1, next - 1);
		} else if (*at == '`' || sdc_starts_with(at, "$(")) {
			put_char(e, marker_for_output(at + 1 + (*at == '$'), next), true);
		} else if (sdc_starts_with(at, "${")) {
			put_braced(e, at + 2, next - 1, quoted);
		} else if (*at == '$' && next < end &&
			strchr(SDC_NAME_CHARACTERS "@*#?$!", *next)) {
			next = read_parameter(e->variables, next, false, &p);
			put_list(e, p.list ? p.list : "", p.separate, quoted);
		} else if (!quoted && (*at == '$' || (*at == '{' && !inner && e->mode == FIELDS))) {
			/* $'...' and brace expansions such as {75,80} are not implemented. */
			put_char(e, SDC_UNKNOWN_TEXT[0], true);
		} else {
			put_char(e, *at, quoted);
		}
		at = next;
	}
}

void sdc_expand_fields(struct sdc_variables *variables, const char *word, struct sdc_text *list)
{
	struct expansion e = { .variables = variables, .mode = FIELDS, .out = list };

	expand(&e, word, word + strlen(word), false, false);
	end_field(&e);
}

const char *sdc_expand_string(struct sdc_variables *variables, const char *word)
{
	return expand_to_string(variables, word, word + strlen(word), STRING);
}

const char *sdc_expand_pattern(struct sdc_variables *variables, const char *word)
{
	return expand_to_string(variables, word, word + strlen(word), PATTERN);
}
