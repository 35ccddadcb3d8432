/* Copies files that this machine has already into a new package, if they have the pinned bytes. */
#ifndef SDC_INSTALL_REUSE_H
#define SDC_INSTALL_REUSE_H

#include <stdatomic.h>

#include "install/destination.h"

struct sdc_reuse {
	const struct sdc_registry *registry;
	const struct sdc_destination *destination;
	const char *const *folders; /* to look in after the destination */
	size_t folder_count;
	unsigned threads;
	const atomic_bool *cancelled; /* makes it stop early; or NULL */

	bool *present; /* for each of the registry's files: it is in the temporary folder */
	_Atomic uint64_t *bytes; /* grows by the size of each file that becomes present */
};

/* Fails if one of @folders is something other than a folder. A missing one gets a note. */
enum sidecar_status sdc_reuse_check_folders(
	const char *const *folders, size_t count, struct sdc_report *report);

/* Marks the right files in the temporary folder as present, and removes the wrong ones. */
enum sidecar_status sdc_reuse_downloaded(const struct sdc_reuse *reuse);

/*
 * Looks for each file that is not present, first by its name and then by its bytes. What cannot be
 * read is passed over; it fails only if the temporary folder cannot be written.
 */
enum sidecar_status sdc_reuse_installed(const struct sdc_reuse *reuse);

#endif
