/* Cuts a shell script into words and operators. Comments and redirections are dropped. */
#ifndef SDC_VERIFY_CONTRACT_SHELL_TOKENS_H
#define SDC_VERIFY_CONTRACT_SHELL_TOKENS_H

#include <stdbool.h>
#include <stddef.h>

enum sdc_token_kind {
	SDC_TOKEN_END, /* of the script */
	SDC_TOKEN_WORD,
	SDC_TOKEN_ARRAY, /* name=( or name+=( */
	SDC_TOKEN_SEPARATOR, /* a line's end, ; or & */
	SDC_TOKEN_AND,
	SDC_TOKEN_OR,
	SDC_TOKEN_PIPE,
	SDC_TOKEN_OPEN,
	SDC_TOKEN_CLOSE,
	SDC_TOKEN_CASE_END,
};

struct sdc_token {
	enum sdc_token_kind kind;
	unsigned line;
	char *text; /* as written, with its quotes */
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_tokens {
	struct sdc_token *items; /* the last is SDC_TOKEN_END */
	size_t count;
	unsigned bad_line; /* where a quote or a bracket is left open, or 0 */
};

/* Returns false without memory. */
bool sdc_tokens_read(const char *text, struct sdc_tokens *tokens);
void sdc_tokens_free(struct sdc_tokens *tokens);

/* The place after the character, quotation or substitution at @text; NULL if it never ends. */
const char *sdc_skip_unit(const char *text, bool quoted);

#endif
