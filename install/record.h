/*
 * The install record: a file in an installed package that lists what `install` put there. A later
 * install deletes only what is listed, so it never deletes a user's own files.
 */
#ifndef SDC_INSTALL_RECORD_H
#define SDC_INSTALL_RECORD_H

#include "runtime/check/package.h"

/* A file is written under this name and then renamed. It exists only during an install. */
#define SDC_SCRATCH_NAME SDC_RECORD_NAME ".part"

/* Says how far the download of that file has come. */
#define SDC_CHECKPOINT_NAME SDC_RECORD_NAME ".resume"

/* The whole zip, from a pipe or from a server that ignores ranges. */
#define SDC_SAVED_ZIP_NAME SDC_RECORD_NAME ".zip"

/* Whether @folder has the record that an install of @registry would write. */
bool sdc_install_record_is_for(const char *folder, const struct sdc_registry *registry);

enum sidecar_status sdc_install_record_write(
	const char *folder, const struct sdc_registry *registry, struct sdc_report *report);

/* Fails if @folder holds anything that its record does not list. A missing folder is fine. */
enum sidecar_status sdc_install_check_folder(const char *folder, struct sdc_report *report);

/*
 * Removes what the record lists and then the folder itself, or warns if something else is left in
 * it. A folder that a running host has locked is not touched.
 */
void sdc_install_remove_folder(const char *folder, struct sdc_report *report);

#endif
