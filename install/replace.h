/* Putting the new package in the old one's place. Each system has its own way. */
#ifndef SDC_INSTALL_REPLACE_H
#define SDC_INSTALL_REPLACE_H

#include "install/destination.h"

/* Writes all that is in the temporary folder to disk. */
enum sidecar_status sdc_replace_flush(const struct sdc_destination *destination);

/* Afterwards the old package, if there was one, has the temporary folder's name. */
enum sidecar_status sdc_replace_package(const struct sdc_destination *destination);

/*
 * Undoes a replacement that was killed halfway. If it was killed later, @leftover is the old
 * package, and otherwise "". The caller has the lock.
 */
enum sidecar_status sdc_replace_recover(
	const struct sdc_destination *destination, char leftover[SDC_PATH_MAX]);

#endif
