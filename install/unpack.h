/*
 * Extracts a registry's files from an archive. Output paths come only from the registry, never from
 * names in the archive.
 */
#ifndef SDC_INSTALL_UNPACK_H
#define SDC_INSTALL_UNPACK_H

#include "common/file.h"
#include "registry/registry.h"

struct sdc_install_source {
	const char *name;
	int fd; /* the caller closes it */
	bool stream; /* not a regular file, so its size is not known in advance */
	uint64_t size;
};

/* Opens the archive at @path, or standard input for "-". */
enum sidecar_status sdc_install_source_open(
	struct sdc_install_source *input, const char *path, struct sdc_report *report);

/* Succeeds only if every file is in @folder, has its pinned hash and is flushed to disk. */
enum sidecar_status sdc_unpack(const struct sdc_registry *registry,
	struct sdc_install_source *input, const char *folder, unsigned threads,
	struct sdc_report *report);

#endif
