/* Looks a word up in a list that is written as one string, such as " cp mv ln ". */
#ifndef SDC_VERIFY_CONTRACT_WORD_LIST_H
#define SDC_VERIFY_CONTRACT_WORD_LIST_H

#include <stdbool.h>

/* Whether @word is one of @words, which must have a space before and after each word. */
bool sdc_is_among(const char *word, const char *words);

#endif
