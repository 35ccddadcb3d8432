#include "verify/contract/word_list.h"

#include <string.h>

bool sdc_is_among(const char *word, const char *words)
{
	if (!*word || strchr(word, ' '))
		return false;
	for (const char *at = strstr(words, word); at; at = strstr(at + 1, word)) {
		if (at[-1] == ' ' && at[strlen(word)] == ' ')
			return true;
	}
	return false;
}
