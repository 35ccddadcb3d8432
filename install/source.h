/* The archive that `sidecar install` is given: a file, a FIFO or standard input. */
#ifndef SDC_INSTALL_SOURCE_H
#define SDC_INSTALL_SOURCE_H

#include "install/destination.h"
#include "install/install.h"

struct sdc_install_source {
	const char *name;
	int fd; /* the caller closes it */
	bool stream; /* not a regular file, so its size is not known in advance */
	bool fifo; /* opened by name, so it may have no writer yet */
	uint64_t size;
};

/* Opens the archive at @path, or standard input for "-". */
enum sidecar_status sdc_install_source_open(
	struct sdc_install_source *input, const char *path, struct sdc_report *report);

/* A zip is read from its end, so this saves a stream to an unlinked file in the temporary folder.
 */
enum sidecar_status sdc_install_source_save(struct sdc_install_source *input,
	const struct sdc_install *install, const struct sdc_destination *destination);

/* Sets @install->chosen to the variant that the archive is, or comes closest to. */
enum sidecar_status sdc_install_source_identify(const struct sdc_install_source *input,
	struct sdc_install *install, struct sdc_report *report);

#endif
