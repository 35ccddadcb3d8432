#include "verify/contract/shell/tokens.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

#define MAX_NESTING 32

struct shell_lexer {
	struct sdc_tokens *tokens;
	const char *at;
	unsigned line;
	bool in_test; /* between [[ and ]], where operators are words */
	char heredoc_delimiters[4][64]; /* of the here-documents begun on this line */
	size_t heredoc_count;
	bool out_of_memory;
};

static const char *skip_word_part(const char *text, bool quoted, unsigned depth);

/* Returns what follows the @closer that ends a quoted string or a substitution, or NULL. */
static const char *skip_past(const char *text, char closer, unsigned depth)
{
	while (text && *text && *text != closer) {
		if (closer == ')' && *text == '(')
			text = depth < MAX_NESTING ? skip_past(text + 1, ')', depth + 1) : NULL;
		else if (closer == '`')
			text += text[0] == '\\' && text[1] ? 2 : 1;
		else
			text = skip_word_part(text, closer == '"', depth + 1);
	}
	return text && *text ? text + 1 : NULL;
}

static const char *skip_word_part(const char *text, bool quoted, unsigned depth)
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
		return skip_past(text + 1, text[0], depth);
	if (text[0] == '$' && (text[1] == '(' || text[1] == '{'))
		return skip_past(text + 2, text[1] == '(' ? ')' : '}', depth);
	return text + 1;
}

const char *sdc_skip_word_part(const char *text, bool quoted)
{
	return skip_word_part(text, quoted, 0);
}

static const char *word_end(const char *text, const char *stops)
{
	while (text && *text && !strchr(stops, *text))
		text = sdc_skip_word_part(text, false);
	return text;
}

/* Moves to @end and counts the lines on the way. An @end of NULL is a syntax error. */
static void advance(struct shell_lexer *lexer, const char *end)
{
	if (!end)
		lexer->tokens->error_line = lexer->line;
	for (; end && lexer->at < end; lexer->at++)
		lexer->line += *lexer->at == '\n';
}

static void emit(struct shell_lexer *lexer, enum sdc_token_kind kind, const char *end)
{
	struct sdc_tokens *tokens = lexer->tokens;
	struct sdc_token *items = sdc_grow(tokens->items, tokens->count, sizeof(*items));
	char *text = strndup(lexer->at, end ? (size_t)(end - lexer->at) : 0);

	if (items)
		tokens->items = items;
	if (!items || !text) {
		lexer->out_of_memory = true;
		free(text);
		return;
	}
	items[tokens->count++] = (struct sdc_token){ kind, lexer->line, text };
	if (kind == SDC_TOKEN_WORD && strcmp(text, lexer->in_test ? "]]" : "[[") == 0)
		lexer->in_test = !lexer->in_test;
	advance(lexer, end);
}

static void skip_heredocs(struct shell_lexer *lexer)
{
	for (size_t i = 0; i < lexer->heredoc_count && *lexer->at;) {
		const char *start = lexer->at + strspn(lexer->at, "\t");
		size_t length = strcspn(start, "\n");

		i += length == strlen(lexer->heredoc_delimiters[i]) &&
			sdc_starts_with(start, lexer->heredoc_delimiters[i]);
		advance(lexer, start + length + (start[length] != '\0'));
	}
	lexer->heredoc_count = 0;
}

static void skip_redirection(struct shell_lexer *lexer, const char *symbol)
{
	size_t length = strspn(symbol, "<>&|"), used = 0;
	bool is_heredoc = length == 2 && sdc_starts_with(symbol, "<<");
	const char *start = symbol + length + (is_heredoc && symbol[length] == '-'), *end;

	start += strspn(start, " \t");
	end = *start == '(' ? skip_past(start + 1, ')', 0) : word_end(start, " \t\n;&|()<>");
	if (end && is_heredoc && lexer->heredoc_count < ARRAY_LEN(lexer->heredoc_delimiters)) {
		char *name = lexer->heredoc_delimiters[lexer->heredoc_count++];

		for (; start < end && used + 1 < sizeof(lexer->heredoc_delimiters[0]); start++) {
			if (!strchr("'\"\\", *start))
				name[used++] = *start;
		}
		name[used] = '\0';
	}
	advance(lexer, end);
}

static bool read_operator(struct shell_lexer *lexer)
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

static void read_token(struct shell_lexer *lexer)
{
	const char *at = lexer->at, *symbol = at + strspn(at, SDC_DIGITS), *end;

	if (*at == ' ' || *at == '\t' || (*at == '\n' && lexer->in_test)) {
		advance(lexer, at + 1);
	} else if (sdc_starts_with(at, "\\\n")) {
		advance(lexer, at + 2);
	} else if (*at == '#') {
		advance(lexer, at + strcspn(at, "\n"));
	} else if (*at == '\n') {
		emit(lexer, SDC_TOKEN_SEPARATOR, at + 1);
		skip_heredocs(lexer);
	} else if (lexer->in_test && !sdc_starts_with(at, "]]")) {
		emit(lexer, SDC_TOKEN_WORD, word_end(at, " \t\n"));
	} else if (*symbol == '<' || *symbol == '>' || sdc_starts_with(at, "&>")) {
		skip_redirection(lexer, symbol);
	} else if (sdc_starts_with(at, "((")) {
		emit(lexer, SDC_TOKEN_WORD, skip_past(at + 1, ')', 0));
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
	struct shell_lexer lexer = { .tokens = tokens, .at = text, .line = 1 };

	while (*lexer.at && !lexer.out_of_memory && !tokens->error_line)
		read_token(&lexer);
	emit(&lexer, SDC_TOKEN_END, lexer.at);
	return !lexer.out_of_memory;
}

void sdc_tokens_free(struct sdc_tokens *tokens)
{
	for (size_t i = 0; i < tokens->count; i++)
		free(tokens->items[i].text);
	free(tokens->items);
}
