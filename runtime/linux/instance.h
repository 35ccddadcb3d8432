/*
 * The packages that this process has loaded. Each keeps its folder and descriptors for as long as
 * any library that was loaded from them stays, which may be longer than the package is open:
 * dlclose() does not unload every library, and another package may share one.
 */
#ifndef SDC_RUNTIME_LINUX_INSTANCE_H
#define SDC_RUNTIME_LINUX_INSTANCE_H

#include "runtime/linux/folder.h"

/* A library or an alias. */
struct sdc_entry {
	int fd; /* a library's is the folder's */
	bool is_library, needs_no_siblings;
	bool has_bytes; /* under the process lock: @fd still has the library with this digest */
	struct sdc_digest verity;
	char *name; /* under which the linker has it, if it was loaded from this very instance */
};

struct sdc_instance {
	struct sdc_instance *next;
	unsigned holds;
	bool open, gone;
	struct sdc_folder *folder;
	struct sdc_digest files; /* sdc_files_digest() */
	size_t count;
	struct sdc_entry entries[]; /* the libraries in load order, and then room for aliases */
};

/* A digest of the names and bytes of all the registry's files. */
struct sdc_digest sdc_files_digest(const struct sdc_registry *registry);

/*
 * Takes over @folder, unless it returns NULL for want of memory. Where another instance has a
 * sealed copy of a library, this one's descriptor gets that copy, so that the linker loads it only
 * once.
 */
struct sdc_instance *sdc_instance_open(
	const struct sdc_registry *registry, struct sdc_folder *folder, size_t most_aliases);

/* Call it when all handles are closed. NULL is allowed. */
void sdc_instance_close(struct sdc_instance *instance);

/*
 * The instance after @previous, or for NULL the first. It stays in place until it is passed back
 * here, so a loop must run to the end.
 */
struct sdc_instance *sdc_instance_next(struct sdc_instance *previous);

/* A new descriptor for a library's bytes; -1 if they are gone. Returns 0 or an errno value. */
int sdc_entry_duplicate(const struct sdc_entry *entry, int *fd);

#endif
