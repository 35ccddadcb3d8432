/* The list, inside an installed package, of what `install` put there and so may take away. */
#ifndef SDC_INSTALL_RECORD_H
#define SDC_INSTALL_RECORD_H

#include "runtime/installed.h"

/* The one other file that an install makes, and only while it is unpacking. */
#define SDC_SCRATCH_NAME SDC_RECORD_NAME ".part"

enum sidecar_status sdc_record_write(
	const char *folder, const struct sdc_registry *registry, struct sdc_report *report);

/* Refuses a folder that holds anything that its record does not list. It need not exist. */
enum sidecar_status sdc_record_check_folder(const char *folder, struct sdc_report *report);

/*
 * Removes what the record lists, and then the folder; or warns that something else is in it. A
 * folder that a running host has locked stays.
 */
void sdc_record_remove_folder(const char *folder, struct sdc_report *report);

#endif
