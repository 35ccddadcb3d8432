/*
 * The key of a cached pass covers files that only a probe finds: the external libraries and the
 * driver. This keeps their paths in the cache, so that a later start can compute the key without a
 * probe. It is only a hint. A wrong or damaged one leads to a key that no pass has.
 */
#ifndef SDC_RUNTIME_SMOKE_PASS_INPUTS_H
#define SDC_RUNTIME_SMOKE_PASS_INPUTS_H

#include "common/text.h"
#include "runtime/smoke/pass_cache.h"

/* Initialize it to { 0 }, and always free it. */
struct sdc_pass_inputs {
	struct sdc_cache_entry entry;
	struct sdc_text strings; /* the file's contents; empty if there is none */
};

void sdc_pass_inputs_read(struct sdc_pass_inputs *inputs, const char *folder,
	const struct sdc_registry *registry, const struct sdc_probe_program *probe);

/* Whether a pass was cached for this device number while those files were as they are now. */
bool sdc_pass_inputs_expect_pass(const struct sdc_pass_inputs *inputs, int device);

/* Whether the probe ran inside the host's program. */
bool sdc_pass_inputs_are_hosted(const struct sdc_pass_inputs *inputs);

/* The file that the probe loaded for an external library's @step, or NULL. */
const char *sdc_pass_inputs_find(
	const struct sdc_pass_inputs *inputs, const struct sdc_load_step *step);

/* Stores the inputs of a pass on @device. Errors are ignored. */
void sdc_pass_inputs_write(struct sdc_pass_inputs *inputs, const struct sdc_plan *plan,
	char *const *tested, const char *driver, bool hosted, int device);

void sdc_pass_inputs_free(struct sdc_pass_inputs *inputs);

#endif
