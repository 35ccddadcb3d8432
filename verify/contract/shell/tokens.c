/* The shell's rules for where a word ends. */
#include "verify/contract/shell/tokens.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define MAX_NESTING 32

struct lexer {
	struct sdc_tokens *tokens;
	const char *at;
	unsigned line;
	bool in_test; /* between [[ and ]], where operators are words */
	char documents[4][64]; /* what ends each here-document that this line has begun */
	size_t document_count;
	bool failed;
};

static const char *skip_unit(const char *text, bool quoted, unsigned depth);

static const char *skip_to(const char *text, char last, unsigned depth)
{
	while (text && *text && *text != last) {
		if (last == ')' && *text == '(')
			text = depth < MAX_NESTING ? skip_to(text + 1, ')', depth + 1) : NULL;
		else if (last == '`')
			text += text[0] == '\\' && text[1] ? 2 : 1;
		else
			text = skip_unit(text, last == '"', depth + 1);
	}
	return text && *text ? text + 1 : NULL;
}

static const char *skip_unit(const char *text, bool quoted, unsigned depth)
{
	if (depth > MAX_NESTING)
		return NULL;
	if (text[0] == '\\' && text[1])
		return text + 2;
	if (text[0] == '\'' && !quoted) {
		text = strchr(text + 1, '\'');
		return text ? text + 1 : NULL;
	}
	if (text[0] == '"' || text[0] == '`')
		return skip_to(text + 1, text[0], depth);
	if (text[0] == '$' && (text[1] == '(' || text[1] == '{'))
		return skip_to(text + 2, text[1] == '(' ? ')' : '}', depth);
	return text + 1;
}

const char *sdc_skip_unit(const char *text, bool quoted)
{
	return skip_unit(text, quoted, 0);
}

static const char *word_end(const char *text, const char *stops)
{
	while (text && *text && !strchr(stops, *text))
		text = sdc_skip_unit(text, false);
	return text;
}

static void advance(struct lexer *lexer, const char *end)
{
	if (!end)
		lexer->tokens->bad_line = lexer->line;
	for (; end && lexer->at < end; lexer->at++)
		lexer->line += *lexer->at == '\n';
}

static void emit(struct lexer *lexer, enum sdc_token_kind kind, const char *end)
{
	struct sdc_tokens *tokens = lexer->tokens;
	struct sdc_token *items = sdc_grow(tokens->items, tokens->count, sizeof(*items));
	char *text = strndup(lexer->at, end ? (size_t)(end - lexer->at) : 0);

	if (items)
		tokens->items = items;
	if (!items || !text) {
		lexer->failed = true;
		free(text);
		return;
	}
	items[tokens->count++] = (struct sdc_token){ kind, lexer->line, text };
	if (kind == SDC_TOKEN_WORD && strcmp(text, lexer->in_test ? "]]" : "[[") == 0)
		lexer->in_test = !lexer->in_test;
	advance(lexer, end);
}

static void skip_documents(struct lexer *lexer)
{
	for (size_t i = 0; i < lexer->document_count && *lexer->at;) {
		const char *start = lexer->at + strspn(lexer->at, "\t");
		size_t length = strcspn(start, "\n");

		i += length == strlen(lexer->documents[i]) &&
			sdc_starts_with(start, lexer->documents[i]);
		advance(lexer, start + length + (start[length] != '\0'));
	}
	lexer->document_count = 0;
}

static void skip_redirection(struct lexer *lexer, const char *sign)
{
	size_t length = strspn(sign, "<>&|"), used = 0;
	bool document = length == 2 && sdc_starts_with(sign, "<<");
	const char *start = sign + length + (document && sign[length] == '-'), *end;

	start += strspn(start, " \t");
	end = *start == '(' ? skip_to(start + 1, ')', 0) : word_end(start, " \t\n;&|()<>");
	if (end && document && lexer->document_count < ARRAY_LEN(lexer->documents)) {
		char *name = lexer->documents[lexer->document_count++];

		for (; start < end && used + 1 < sizeof(lexer->documents[0]); start++) {
			if (!strchr("'\"\\", *start))
				name[used++] = *start;
		}
		name[used] = '\0';
	}
	advance(lexer, end);
}

static bool read_operator(struct lexer *lexer)
{
	static const struct {
		const char *text;
		enum sdc_token_kind kind;
	} operators[] = {
		{ ";;&", SDC_TOKEN_CASE_END },
		{ ";;", SDC_TOKEN_CASE_END },
		{ ";&", SDC_TOKEN_CASE_END },
		{ "&&", SDC_TOKEN_AND },
		{ "||", SDC_TOKEN_OR },
		{ "|&", SDC_TOKEN_PIPE },
		{ "|", SDC_TOKEN_PIPE },
		{ ";", SDC_TOKEN_SEPARATOR },
		{ "&", SDC_TOKEN_SEPARATOR },
		{ "(", SDC_TOKEN_OPEN },
		{ ")", SDC_TOKEN_CLOSE },
	};

	for (size_t i = 0; i < ARRAY_LEN(operators); i++) {
		if (sdc_starts_with(lexer->at, operators[i].text)) {
			emit(lexer, operators[i].kind, lexer->at + strlen(operators[i].text));
			return true;
		}
	}
	return false;
}

static void read_token(struct lexer *lexer)
{
	const char *at = lexer->at, *sign = at + strspn(at, SDC_DIGITS), *end;

	if (*at == ' ' || *at == '\t' || (*at == '\n' && lexer->in_test)) {
		advance(lexer, at + 1);
	} else if (sdc_starts_with(at, "\\\n")) {
		advance(lexer, at + 2);
	} else if (*at == '#') {
		advance(lexer, at + strcspn(at, "\n"));
	} else if (*at == '\n') {
		emit(lexer, SDC_TOKEN_SEPARATOR, at + 1);
		skip_documents(lexer);
	} else if (lexer->in_test && !sdc_starts_with(at, "]]")) {
		emit(lexer, SDC_TOKEN_WORD, word_end(at, " \t\n"));
	} else if (*sign == '<' || *sign == '>' || sdc_starts_with(at, "&>")) {
		skip_redirection(lexer, sign);
	} else if (sdc_starts_with(at, "((")) {
		emit(lexer, SDC_TOKEN_WORD, skip_to(at + 1, ')', 0));
	} else if (!read_operator(lexer)) {
		end = word_end(at, " \t\n;&|()<>");
		if (end && end[0] == '(' && end[-1] == '=')
			emit(lexer, SDC_TOKEN_ARRAY, end + 1);
		else
			emit(lexer, SDC_TOKEN_WORD, end);
	}
}

bool sdc_tokens_read(const char *text, struct sdc_tokens *tokens)
{
	struct lexer lexer = { .tokens = tokens, .at = text, .line = 1 };

	while (*lexer.at && !lexer.failed && !tokens->bad_line)
		read_token(&lexer);
	emit(&lexer, SDC_TOKEN_END, lexer.at);
	return !lexer.failed;
}

void sdc_tokens_free(struct sdc_tokens *tokens)
{
	for (size_t i = 0; i < tokens->count; i++)
		free(tokens->items[i].text);
	free(tokens->items);
}
