/* Finds loaded libraries that would make a package behave differently here than in the probe. */
#ifndef SDC_RUNTIME_LOAD_LINUX_CONFLICTS_H
#define SDC_RUNTIME_LOAD_LINUX_CONFLICTS_H

#include "runtime/check/directory.h"
#include "runtime/check/linux/folder.h"

/*
 * Fails if the name in @step already leads to a different library. @handle is the step's own
 * library if that is loaded, or NULL.
 */
enum sidecar_status sdc_conflicts_check_name(const struct sdc_directory *directory,
	const struct sdc_folder *folder, const struct sdc_load_step *step, void *handle,
	struct sdc_report *report);

/* Refuses a library that would share state with another package's, or use its files. */
enum sidecar_status sdc_conflicts_check_library(const struct sdc_directory *directory,
	const struct sdc_copies *copies, const struct sdc_file *library, struct sdc_report *report);

#endif
