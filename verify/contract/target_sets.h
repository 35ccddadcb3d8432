/* Queries on a set of CUDA targets, such as sm_80 and compute_90. */
#ifndef SDC_VERIFY_CONTRACT_TARGET_SETS_H
#define SDC_VERIFY_CONTRACT_TARGET_SETS_H

#include "binary/targets.h"

bool sdc_targets_contain(const struct sdc_targets *targets, struct sdc_target target);

/* Whether any target is for @capability: sm_90, sm_90a and compute_90 all count for 90. */
bool sdc_targets_have_capability(const struct sdc_targets *targets, unsigned capability);

/* The set as text for a message: "sm_80 compute_90", or "no target". */
struct sdc_target_list sdc_targets_describe(const struct sdc_targets *targets);

#endif
