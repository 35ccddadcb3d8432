/*
 * The folder from which a package is loaded. It is private, has the package's layout, and leads
 * only to verified bytes, so that dladdr(), $ORIGIN and debuggers work as they do for any library.
 * A library in it is a link to its descriptor: first to the probe's, and then to the host's.
 */
#ifndef SDC_RUNTIME_LINUX_FOLDER_H
#define SDC_RUNTIME_LINUX_FOLDER_H

#include "runtime/data_placement.h"
#include "runtime/linux/private_folder.h"
#include "runtime/load_order.h"

struct sdc_folder {
	struct sdc_private_folder root;
	char path[SDC_PATH_MAX]; /* of the package, below the root; "" if no folder could be made */
	size_t depth; /* how far below */
	int *fds; /* for each file of the registry: the descriptor behind it, or -1 */
	enum sdc_placement *layout; /* for each of them too */
	size_t count;
	bool owns_libraries; /* otherwise their descriptors are those of the contents */
	char problem[SIDECAR_NAME_SIZE + 64]; /* what is missing from it, in words; or "" */
};

/*
 * Makes the folder and its plain files. Having no place for it is no failure: the libraries then
 * have only their descriptors. Free *out in every case.
 */
enum sidecar_status sdc_folder_make(const struct sdc_contents *contents,
	const struct sdc_plan *plan, struct sdc_folder **out, struct sdc_report *report);

/* Takes the libraries' descriptors over from @contents. */
void sdc_folder_keep_libraries(struct sdc_folder *folder, struct sdc_contents *contents);

/* The path of @file in the folder; false, and "", if there is no folder. */
bool sdc_folder_path(const struct sdc_folder *folder, const struct sdc_file *file, char *path);

/* Makes @file a link to @target. Returns 0 or an errno value. */
int sdc_folder_link(
	const struct sdc_folder *folder, const struct sdc_file *file, const char *target);

/* Links every file that has a descriptor to this process's. Returns 0 or an errno value. */
int sdc_folder_link_here(const struct sdc_folder *folder, const struct sdc_registry *registry);

/*
 * In the child of a fork: makes the links lead each process to its own descriptors, since either
 * may now outlive the other. Other programs cannot follow such links, so small data files are
 * copied.
 */
void sdc_folder_share_with_fork(const struct sdc_folder *folder);

/* NULL is allowed. */
void sdc_folder_free(struct sdc_folder *folder);

#endif
