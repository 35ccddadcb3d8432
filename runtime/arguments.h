/* A host's arguments, checked, with its relative paths resolved. */
#ifndef SDC_RUNTIME_ARGUMENTS_H
#define SDC_RUNTIME_ARGUMENTS_H

#include "runtime/smoke_test.h"

struct sdc_arguments {
	struct sidecar_options options; /* zero unless they were accepted */
	char directory[SDC_PATH_MAX], probe[SDC_PATH_MAX], remember_in[SDC_PATH_MAX];
	char **folders;
	size_t folder_count;
	struct sdc_trial_settings settings; /* points into the above */
};

/* Free @arguments in every case. */
enum sidecar_status sdc_arguments_read(struct sdc_arguments *arguments,
	const struct sidecar_record *registry, const char *directory,
	const struct sidecar_options *options, struct sdc_report *report);

void sdc_arguments_free(struct sdc_arguments *arguments);

/* Notes that main() serves the probe. Otherwise a self probe would run the whole host again. */
void sdc_arguments_allow_self_probe(void);

/*
 * Copies a struct that opens with its own size into @known, which is zeroed where the caller's is
 * shorter. False if the size is under @least or absurd, or a byte that we do not know is set.
 */
bool sdc_read_sized(const void *given, size_t least, void *known, size_t size);

#endif
