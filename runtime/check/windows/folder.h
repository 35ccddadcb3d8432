/*
 * A package is loaded from the files that were hashed. Each stays open, shared only for reading, so
 * nobody can change, rename or remove it. A zip is first unpacked into a temporary folder.
 */
#ifndef SDC_RUNTIME_CHECK_WINDOWS_FOLDER_H
#define SDC_RUNTIME_CHECK_WINDOWS_FOLDER_H

#include "runtime/load/load.h"

struct sdc_folder {
	const struct sdc_registry *registry;
	int *fds; /* for each file of the registry; -1 for one that is only read on demand */
	char path[SDC_PATH_MAX];
	bool temporary;
	char probe[SDC_PATH_MAX]; /* the path of the package's probe, or "" */
};

/* Free *folder in every case. @package is the folder that @copies came from, if they did. */
enum sidecar_status sdc_folder_make(const struct sdc_copies *copies, const char *package,
	struct sdc_folder **folder, struct sdc_report *report);

/*
 * A program may fail to start from a path longer than MAX_PATH. If the probe of @package has one,
 * *copy becomes a temporary folder with a held, verified copy of it. Free *copy in every case.
 */
enum sidecar_status sdc_folder_copy_distant_probe(
	const struct sdc_folder *package, struct sdc_folder **copy, struct sdc_report *report);

static inline int sdc_folder_file(const struct sdc_folder *folder, const struct sdc_file *file)
{
	return folder->fds[file - folder->registry->files];
}

void sdc_folder_free(struct sdc_folder *folder);

#endif
