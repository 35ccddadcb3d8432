/* Finds a registry's files in any zip or tar archive, by their bytes, whatever else is in it. */
#ifndef SDC_RELEASE_ZIP_ENTRIES_H
#define SDC_RELEASE_ZIP_ENTRIES_H

#include "release/zip/members.h"

/* What the archive holds for one of the registry's files. */
struct sdc_entry_match {
	bool seen; /* an entry has its name */
	bool intact; /* an entry also has its contents */
	char *cause; /* what is wrong with it, or NULL if that is not known */
	struct sdc_member_outcome outcome;
};

/* Set the fields up to @context, zero the rest, and free it in every case. */
struct sdc_entries {
	const struct sdc_registry *registry;

	/*
	 * Optional, for extracting. @create opens an empty file for the next entry's data, and
	 * @keep is called if that turns out to be @file. Both return 0 or an errno value.
	 */
	int (*create)(void *context, int *fd);
	int (*keep)(void *context, int fd, const struct sdc_file *file);
	void *context;

	struct sdc_entry_match *matches; /* one for each of the registry's files */
	size_t seen, intact; /* how many of @matches have that flag */
	size_t others; /* how many entries were not used */
	uint64_t budget; /* how many more bytes may be inflated */
	char broken[96]; /* why the archive could not be read to its end, or "" */
};

/*
 * Reads each entry that has the name of a registry's file, below any extra folders, and fills in
 * @entries. Missing or wrong files and a broken archive are recorded there, not reported.
 */
enum sidecar_status sdc_entries_match(struct sdc_entries *entries,
	const struct sdc_container *archive, struct sdc_report *report);

void sdc_entries_free(struct sdc_entries *entries);

#endif
