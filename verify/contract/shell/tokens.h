/*
 * Splits a shell script into words and operators. Comments, redirections and here-documents are
 * dropped.
 */
#ifndef SDC_VERIFY_CONTRACT_SHELL_TOKENS_H
#define SDC_VERIFY_CONTRACT_SHELL_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

enum sdc_token_kind {
	SDC_TOKEN_END, /* of the script */
	SDC_TOKEN_WORD,
	SDC_TOKEN_ARRAY, /* name=( or name+=( */
	SDC_TOKEN_SEPARATOR, /* a newline, ; or & */
	SDC_TOKEN_AND,
	SDC_TOKEN_OR,
	SDC_TOKEN_PIPE,
	SDC_TOKEN_OPEN, /* ( */
	SDC_TOKEN_CLOSE, /* ) */
	SDC_TOKEN_CASE_END, /* ;; or ;& or ;;& */
};

struct sdc_token {
	enum sdc_token_kind kind;
	unsigned line;
	char *text; /* as written, with its quotes */
};

/* Initialize it to { 0 }, and free it even after a failure. */
struct sdc_tokens {
	struct sdc_token *items; /* the last is SDC_TOKEN_END */
	size_t count;
	unsigned error_line; /* where a quote or a bracket is left open, or 0 */
};

/* Returns false only if memory runs out. A syntax error sets @tokens->error_line. */
bool sdc_tokens_read(const char *text, struct sdc_tokens *tokens);
void sdc_tokens_free(struct sdc_tokens *tokens);

/*
 * Skips one part of a word: a character, an escape, a quoted string or a substitution. Returns what
 * follows it, or NULL if it is not terminated. @quoted means inside double quotes.
 */
const char *sdc_skip_word_part(const char *text, bool quoted);

#endif
