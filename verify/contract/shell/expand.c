/* The forms of $ that can be resolved from the text. Every other form gives an unknown. */
#include "verify/contract/shell/expand.h"

#include <stdlib.h>
#include <string.h>

#include "verify/contract/shell/tokens.h"

#define UNKNOWN_LIST SDC_ANYTHING SDC_FIELD

enum mode { FIELDS, STRING, PATTERN };

struct expansion {
	struct sdc_variables *variables;
	enum mode mode;
	struct sdc_text *out;
	bool open; /* a field has begun, though it may be empty */
	bool saw_list; /* "$@" alone makes no field of an empty list */
};

struct parameter {
	const char *name;
	size_t length;
	const char *list; /* its value, or NULL */
	bool separate; /* @: a field for each element, in quotes too */
};

static void expand(struct expansion *e, const char *at, const char *end, bool quoted, bool inner);

static const char *expand_apart(
	struct sdc_variables *variables, const char *at, const char *end, enum mode mode)
{
	struct sdc_text text = { 0 };

	expand(&(struct expansion){ variables, mode, &text, false, false }, at, end, false, false);
	return sdc_variables_keep(variables, &text);
}

static void end_field(struct expansion *e)
{
	if (e->open)
		sdc_text_append(e->out, SDC_FIELD, 1);
	e->open = false;
}

static void put(struct expansion *e, char c, bool quoted)
{
	if (e->mode == FIELDS && !quoted && strchr(" \t\n", c)) {
		end_field(e);
		return;
	}
	if (e->mode == PATTERN && quoted && strchr("*?[\\", c))
		sdc_text_append(e->out, "\\", 1);
	/* Which files a pattern matches is not known. */
	sdc_text_append(e->out, e->mode == FIELDS && !quoted && c == '*' ? SDC_NO_FLAG : &c, 1);
	e->open = true;
}

static void put_list(struct expansion *e, const char *list, bool separate, bool quoted)
{
	const char *splitters = e->variables->now.of[sdc_variable_slot(e->variables, "IFS", 3)];

	if (splitters && *list &&
		(quoted ? !separate && list[strcspn(list, SDC_FIELD) + 1] : e->mode == FIELDS))
		list = UNKNOWN_LIST;
	e->saw_list |= separate;
	for (; *list; list++) {
		if (*list != SDC_FIELD[0]) {
			put(e, *list, quoted);
			continue;
		}
		e->open |= quoted;
		if (list[1] && separate && e->mode == FIELDS)
			end_field(e);
		else if (list[1])
			put(e, ' ', quoted);
	}
}

static const char *list_of(struct sdc_variables *variables, const char *element)
{
	struct sdc_text text = { 0 };

	sdc_text_printf(&text, "%s" SDC_FIELD, element);
	return sdc_variables_keep(variables, &text);
}

static long count_of(const char *list)
{
	long count = 0;

	for (; list && *list; list++)
		count += *list == SDC_FIELD[0];
	return count;
}

/* An element that is only a mark may stand for any number of them. */
static bool has_known_length(const char *list)
{
	for (; list && *list; list += strcspn(list, SDC_FIELD) + 1) {
		if (strchr(SDC_UNKNOWN, list[0]) && list[1] == SDC_FIELD[0])
			return false;
	}
	return true;
}

static const char *length_of(struct sdc_variables *variables, const char *list)
{
	struct sdc_text text = { 0 };

	if (!has_known_length(list))
		return SDC_NO_FLAG SDC_FIELD;
	sdc_text_printf(&text, "%ld" SDC_FIELD, count_of(list));
	return sdc_variables_keep(variables, &text);
}

static const char *element_of(struct sdc_variables *variables, const char *list, long index)
{
	const char *element;

	if (!list)
		return NULL;
	if (index != 0 && !has_known_length(list))
		return UNKNOWN_LIST;
	index += index < 0 ? count_of(list) : 0;
	while ((element = sdc_list_take(variables, &list)) && index != 0)
		index--;
	return element ? list_of(variables, element) : NULL;
}

/* Reads a name, with its subscript in braces, and returns the place after it. */
static const char *read_parameter(
	struct sdc_variables *variables, const char *at, bool braced, struct parameter *p)
{
	const char *arguments = sdc_variable_get(variables, "@", 1);
	size_t digits = strspn(at, SDC_DIGITS);
	char *after;
	long index;

	*p = (struct parameter){ .name = at, .length = strspn(at, SDC_NAME_CHARACTERS) };
	if (digits) {
		index = braced ? strtol(at, NULL, 10) : *at - '0';
		p->length = 0;
		p->list =
			index ? element_of(variables, arguments, index - 1) : SDC_NO_FLAG SDC_FIELD;
		return at + (braced ? digits : 1);
	}
	if (p->length == 0) {
		p->separate = *at == '@';
		p->list = *at == '@' || *at == '*' ? arguments
			: *at == '#'               ? length_of(variables, arguments)
						   : UNKNOWN_LIST;
		return at + 1;
	}
	p->list = sdc_variable_get(variables, at, p->length);
	at += p->length;
	if (!braced || *at != '[') {
		p->list = element_of(variables, p->list, 0);
		return at;
	}
	p->length = 0;
	p->separate = at[1] == '@';
	if (sdc_starts_with(at, "[@]") || sdc_starts_with(at, "[*]"))
		return at + 3;
	index = strtol(at + 1, &after, 10);
	p->list = *after == ']' ? element_of(variables, p->list, index) : UNKNOWN_LIST;
	return after + (*after == ']');
}

static bool matches(
	struct sdc_variables *variables, const char *pattern, const char *text, size_t length)
{
	char piece[1024];

	variables->exhausted |= length >= sizeof(piece);
	if (!sdc_variables_spend(variables, length + strlen(pattern) + 1))
		return false;
	memcpy(piece, text, length);
	piece[length] = '\0';
	return sdc_os_pattern_matches(pattern, piece);
}

/* ${name#pattern} and ${name%pattern}; doubled, they take the longest match. */
static void trim(struct sdc_variables *variables, const char *text, const char *sign,
	const char *pattern, struct sdc_text *out)
{
	size_t length = strlen(text);

	for (size_t i = 0; i <= length; i++) {
		size_t cut = sign[1] == sign[0] ? length - i : i;

		if (matches(variables, pattern, *sign == '#' ? text : text + length - cut, cut)) {
			sdc_text_append(out, *sign == '#' ? text + cut : text, length - cut);
			return;
		}
	}
	sdc_text_append(out, text, length);
}

/* ${name/pattern/with}; doubled, it replaces every match. */
static void replace(struct sdc_variables *variables, const char *text, bool all,
	const char *pattern, const char *with, struct sdc_text *out)
{
	for (bool wanted = true; *text && !variables->exhausted;) {
		size_t length = wanted ? strlen(text) : 0;

		while (length && !matches(variables, pattern, text, length))
			length--;
		sdc_text_append(out, length ? with : text, length ? strlen(with) : 1);
		sdc_variables_spend(variables, length ? strlen(with) : 1);
		text += MAX(length, 1);
		wanted = wanted && (all || !length);
	}
}

static const char *edit(
	struct sdc_variables *variables, const char *list, const char *sign, const char *end)
{
	const char *start = sign + 1 + (sign[1] == sign[0]), *middle = start, *pattern, *with,
		   *text;
	struct sdc_text out = { 0 };

	while (middle && middle < end && (*sign != '/' || *middle != '/'))
		middle = sdc_skip_unit(middle, false);
	if (!middle || middle > end || (*sign == '/' && strchr("#%", *start)))
		return UNKNOWN_LIST;
	pattern = expand_apart(variables, start, middle, PATTERN);
	with = expand_apart(variables, MIN(middle + 1, end), end, STRING);
	if (!sdc_is_known(pattern) || strstr(list, SDC_ANYTHING))
		return UNKNOWN_LIST;
	while ((text = sdc_list_take(variables, &list))) {
		if (!sdc_is_known(text))
			sdc_text_append(&out, SDC_NO_FLAG, 1);
		else if (*sign == '/')
			replace(variables, text, sign[1] == '/', pattern, with, &out);
		else
			trim(variables, text, sign, pattern, &out);
		sdc_text_append(&out, SDC_FIELD, 1);
	}
	return sdc_variables_keep(variables, &out);
}

/* ${name:-word} and its kin. @sign is at the colon, if there is one. */
static void put_default(struct expansion *e, const struct parameter *p, const char *sign,
	const char *end, bool quoted)
{
	bool colon = *sign == ':';
	bool absent = !p->list || !*p->list || (colon && strcmp(p->list, SDC_FIELD) == 0);
	const char *word = sign + colon + 1, *list = p->list;

	if (!absent && sdc_made_of(list, SDC_UNKNOWN SDC_FIELD)) {
		/* It may be empty, and then the word would be used. */
		if (memmem(word, (size_t)(end - word), "code", 4) && sign[colon] != '?')
			list = UNKNOWN_LIST;
	} else if (sign[colon] == (absent ? '-' : '+')) {
		expand(e, word, end, quoted, true);
		return;
	} else if (absent && sign[colon] == '=' && p->length) {
		list = list_of(e->variables, expand_apart(e->variables, word, end, STRING));
		sdc_variable_set(e->variables, p->name, p->length, list);
	} else if (absent) {
		/* The script requires a value from whoever runs it. */
		list = sign[colon] == '?' ? UNKNOWN_LIST : "";
		if (sign[colon] == '?' && p->length)
			sdc_variable_set(e->variables, p->name, p->length, list);
	}
	put_list(e, list, p->separate, quoted);
}

static void put_braced(struct expansion *e, const char *at, const char *end, bool quoted)
{
	bool counting = *at == '#' && at + 1 < end;
	struct parameter p;
	const char *sign = read_parameter(e->variables, at + counting, true, &p);
	const char *list = p.list ? p.list : "";

	if (counting) {
		list = sign == end && strchr("@*", end[-2]) ? length_of(e->variables, list)
							    : SDC_NO_FLAG SDC_FIELD;
	} else if (sign < end && strchr("-=+?", sign[*sign == ':'])) {
		put_default(e, &p, sign, end, quoted);
		return;
	} else if (sign < end && strchr("#%/", *sign)) {
		list = edit(e->variables, list, sign, end);
	} else if (sign != end) {
		list = UNKNOWN_LIST;
	}
	put_list(e, list, p.separate, quoted);
}

/* What a command prints is never known, but these print no flag of nvcc's. */
static char output_of(const char *command, const char *end)
{
	static const char *const harmless[] = { "cd ", "CDPATH=", "pwd", "dirname ", "basename ",
		"realpath ", "readlink ", "mktemp", "command -v ", "which ", "nproc", "uname",
		"pkg-config ", "find ", "ls " };

	command += strspn(command, " \t\n");
	for (size_t i = 0; i < ARRAY_LEN(harmless); i++) {
		if (command < end && sdc_starts_with(command, harmless[i]) &&
			!memmem(command, (size_t)(end - command), "code", 4))
			return SDC_NO_FLAG[0];
	}
	return SDC_ANYTHING[0];
}

static void put_quotation(struct expansion *e, const char *at, const char *end)
{
	e->saw_list = false;
	expand(e, at, end, true, true);
	e->open |= !e->saw_list;
}

/* In @inner text, which is in quotes or braces, a blank is not the end of the word. */
static void expand(struct expansion *e, const char *at, const char *end, bool quoted, bool inner)
{
	while (at < end && sdc_variables_spend(e->variables, 1)) {
		const char *next = sdc_skip_unit(at, quoted);
		struct parameter p;

		if (!next || next > end) {
			put(e, SDC_ANYTHING[0], true);
			return;
		}
		if (*at == '\\' && next == at + 2) {
			if (quoted && !strchr("$`\"\\\n", at[1]))
				put(e, '\\', true);
			if (at[1] != '\n')
				put(e, at[1], true);
		} else if (*at == '\'' && !quoted) {
			for (e->open = true; ++at < next - 1;)
				put(e, *at, true);
		} else if (*at == '"') {
			put_quotation(e, at + 1, next - 1);
		} else if (*at == '`' || sdc_starts_with(at, "$(")) {
			put(e, output_of(at + 1 + (*at == '$'), next), true);
		} else if (sdc_starts_with(at, "${")) {
			put_braced(e, at + 2, next - 1, quoted);
		} else if (*at == '$' && next < end &&
			strchr(SDC_NAME_CHARACTERS "@*#?$!", *next)) {
			next = read_parameter(e->variables, next, false, &p);
			put_list(e, p.list ? p.list : "", p.separate, quoted);
		} else if (!quoted && (*at == '$' || (*at == '{' && !inner && e->mode == FIELDS))) {
			/* $'...' and {75,80} */
			put(e, SDC_ANYTHING[0], true);
		} else {
			put(e, *at, quoted);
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
	return expand_apart(variables, word, word + strlen(word), STRING);
}

const char *sdc_expand_pattern(struct sdc_variables *variables, const char *word)
{
	return expand_apart(variables, word, word + strlen(word), PATTERN);
}
