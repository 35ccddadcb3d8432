/*
 * The list of packages that this process has loaded. An instance keeps its folder and descriptors
 * while any of its libraries is loaded. That may be after sidecar_close(), because dlclose() does
 * not unload every library, and another package may share one.
 */
#ifndef SDC_RUNTIME_LOAD_LINUX_INSTANCE_H
#define SDC_RUNTIME_LOAD_LINUX_INSTANCE_H

#include "runtime/check/linux/folder.h"

/* A library or an alias. */
struct sdc_instance_entry {
	int fd; /* for a library, the folder owns it */
	bool is_library, needs_no_siblings;
	bool has_bytes; /* @fd still holds the library; under the process lock */
	struct sdc_digest verity;
	char *name; /* the path it was loaded by; NULL if it was not loaded from here */
};

struct sdc_instance {
	struct sdc_instance *next;
	unsigned references;
	bool open, unloaded;
	struct sdc_folder *folder;
	struct sdc_digest files; /* sdc_files_digest() */
	size_t count;
	struct sdc_instance_entry
		entries[]; /* the libraries in load order, and then room for aliases */
};

/* A digest of the names and bytes of all the registry's files. */
struct sdc_digest sdc_files_digest(const struct sdc_registry *registry);

/*
 * Adds an instance, which takes over @folder. Returns NULL if memory runs out. If another instance
 * has a sealed copy of the same library, both use that copy, so that it is loaded only once.
 */
struct sdc_instance *sdc_instance_open(
	const struct sdc_registry *registry, struct sdc_folder *folder, size_t most_aliases);

/* Call it after closing all of the package's handles. NULL is allowed. */
void sdc_instance_close(struct sdc_instance *instance);

/*
 * Returns the instance after @previous, or the first for NULL. The result holds a reference until
 * it is passed back here, so a loop must not stop early.
 */
struct sdc_instance *sdc_instance_next(struct sdc_instance *previous);

/* Duplicates a library's descriptor, or gives -1 if its bytes were freed. Returns 0 or errno. */
int sdc_instance_entry_duplicate(const struct sdc_instance_entry *entry, int *fd);

#endif
