/* Finds a registry's files in any zip or tar archive, by their bytes, whatever else is in it. */
#ifndef SDC_RELEASE_ZIP_ENTRIES_H
#define SDC_RELEASE_ZIP_ENTRIES_H

#include "release/zip/members.h"

struct sdc_match {
	bool seen; /* an entry has its name */
	bool intact; /* one has its bytes */
	char *cause; /* what is wrong with it, where that can be told; or NULL */
	struct sdc_member_outcome outcome;
};

/* Set the first fields, zero the rest, and free it in every case. */
struct sdc_entries {
	const struct sdc_registry *registry;

	/* Optional: an empty file for the next entry's bytes, or -1; and 0 or an errno value. */
	int (*create)(void *context, int *fd);
	int (*keep)(void *context, int fd, const struct sdc_file *file);
	void *context;

	struct sdc_match *matches; /* for each file */
	size_t seen, intact, others;
	uint64_t budget; /* how many more bytes may be inflated */
	char broken[96]; /* why the archive could not be read to its end, or "" */
};

/*
 * Reads each entry that has a file's name, under any folders that repacking put around it. An
 * archive that is wrong is no failure here.
 */
enum sidecar_status sdc_entries_match(struct sdc_entries *entries,
	const struct sdc_container *archive, struct sdc_report *report);

void sdc_entries_free(struct sdc_entries *entries);

#endif
