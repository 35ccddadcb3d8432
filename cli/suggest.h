/* "Did you mean": the known word that is closest to a mistyped one. */
#ifndef SDC_CLI_SUGGEST_H
#define SDC_CLI_SUGGEST_H

#include <stddef.h>

/* Set @typed, zero the rest, and call sdc_suggest() with each known word. */
struct sdc_suggestion {
	const char *typed;
	size_t distance;
	char text[64]; /* " (did you mean WORD?)", or "" while no word is close */
};

void sdc_suggest(struct sdc_suggestion *suggestion, const char *word);

#endif
