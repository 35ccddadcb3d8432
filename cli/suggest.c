/* Words are compared by edit distance, in which swapping two adjacent letters is one edit. */
#include "cli/suggest.h"

#include <stdio.h>
#include <string.h>

#include "common/util.h"

#define MAX_WORD_LENGTH 32

static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	size_t cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1];

	for (size_t i = 0; i <= a_length; i++) {
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			cost[i][j] = MIN(MIN(cost[i - 1][j], cost[i][j - 1]) + 1,
				cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
		}
	}
	return cost[a_length][b_length];
}

void sdc_suggest(struct sdc_suggestion *suggestion, const char *word)
{
	size_t typed = strcspn(suggestion->typed, "="), length = strlen(word), distance;
	size_t dashes = strspn(word, "-");

	if (typed > MAX_WORD_LENGTH || length > MAX_WORD_LENGTH)
		return;
	/* A prefix of three letters or more counts as one edit. */
	distance = typed >= dashes + 3 && strncmp(word, suggestion->typed, typed) == 0
		? 1
		: edit_distance(suggestion->typed, typed, word, length);
	if (distance > (length - dashes + 1) / 3 ||
		(suggestion->text[0] && distance >= suggestion->distance))
		return;
	suggestion->distance = distance;
	snprintf(suggestion->text, sizeof(suggestion->text), " (did you mean %s?)", word);
}
