/* Inflates the members of an archive whose container is exact, and hashes them. */
#ifndef SDC_RELEASE_ZIP_MEMBERS_H
#define SDC_RELEASE_ZIP_MEMBERS_H

#include "release/zip/container.h"
#include "release/zip/reader.h"

/* What reading a member came to. It is judged apart, so that findings come in a fixed order. */
struct sdc_member_outcome {
	struct sdc_hashes hashes;
	int error; /* an errno value */
	char damage[96]; /* "" unless the data is not what its header says */
};

/* The registry's files, largest first so that threads end together; NULL without memory. */
const struct sdc_file **sdc_members_by_size(const struct sdc_registry *registry);

/* The bytes also go to @copy, unless it is -1. It never inflates far past the pinned size. */
void sdc_member_read(const struct sdc_container *container, const struct sdc_file *file, int copy,
	struct sdc_member_outcome *outcome);

enum sidecar_status sdc_member_judge(const struct sdc_file *file,
	const struct sdc_member_outcome *outcome, const char *fix, struct sdc_report *report);

/* Reads the entry that @reader is at, which should have @size bytes. */
void sdc_entry_read(
	struct sdc_reader *reader, uint64_t size, int copy, struct sdc_member_outcome *outcome);

#define SDC_REPACK_FIX "run `pack --release` again with this registry"

/* Reading and judging in turn, for sdc_contents.fetch. */
enum sidecar_status sdc_member_fetch(
	void *container, const struct sdc_file *file, int copy, struct sdc_report *report);

#endif
