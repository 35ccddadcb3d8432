/* Takes a registry's files out of an archive. Names in the archive never become paths. */
#ifndef SDC_INSTALL_UNPACK_H
#define SDC_INSTALL_UNPACK_H

#include "common/file.h"
#include "registry/registry.h"

struct sdc_install_source {
	const char *name;
	int fd; /* the caller closes it */
	bool stream; /* a pipe, which has no size yet */
	uint64_t size;
};

/* "-" is standard input. */
enum sidecar_status sdc_install_source_open(
	struct sdc_install_source *input, const char *path, struct sdc_report *report);

/* Succeeds when every file is in @folder and on the disk, with its pinned bytes. */
enum sidecar_status sdc_unpack(const struct sdc_registry *registry,
	struct sdc_install_source *input, const char *folder, unsigned threads,
	struct sdc_report *report);

#endif
