/* Sets of targets, and of words. */
#ifndef SDC_VERIFY_CONTRACT_SETS_H
#define SDC_VERIFY_CONTRACT_SETS_H

#include "binary/targets.h"

bool sdc_targets_hold(const struct sdc_targets *targets, struct sdc_target target);

bool sdc_targets_have_capability(const struct sdc_targets *targets, unsigned capability);

/* "sm_80 compute_90", or "no target". */
struct sdc_target_list sdc_targets_in_words(const struct sdc_targets *targets);

/* Whether @word is one of @words, which has a space before and after each. */
bool sdc_is_among(const char *word, const char *words);

#endif
