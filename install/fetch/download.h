/* Downloads the missing files from one mirror, and keeps a checkpoint from which to resume. */
#ifndef SDC_INSTALL_FETCH_DOWNLOAD_H
#define SDC_INSTALL_FETCH_DOWNLOAD_H

#include "install/fetch/mirror.h"

/*
 * Puts each file that is not @present into the temporary folder, and marks it as present once it
 * has matched its pin. @mirror must be open.
 */
enum sidecar_status sdc_download(struct sdc_mirror *mirror, bool *present);

#endif
