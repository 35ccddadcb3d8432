/*
 * Extracts a registry's files from an archive. Output paths come only from the registry, never from
 * names in the archive.
 */
#ifndef SDC_INSTALL_UNPACK_H
#define SDC_INSTALL_UNPACK_H

#include "install/reuse.h"
#include "install/source.h"

/*
 * Fills the temporary folder of @reuse->destination from the archive, and looks for the files that
 * it lacks as @reuse says. Succeeds only if every file is there and has its pinned hash.
 */
enum sidecar_status sdc_unpack(const struct sdc_install_source *input, struct sdc_reuse *reuse);

#endif
