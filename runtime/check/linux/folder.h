/*
 * The private folder that a package is loaded from. It has the package's layout, so that dladdr(),
 * $ORIGIN and debuggers work as for any library, and it leads only to verified bytes. Each library
 * in it is a link to a descriptor: first the probe's, and then the host's.
 */
#ifndef SDC_RUNTIME_CHECK_LINUX_FOLDER_H
#define SDC_RUNTIME_CHECK_LINUX_FOLDER_H

#include "runtime/check/data_placement.h"
#include "runtime/check/linux/private_folder.h"
#include "runtime/plan/plan.h"

struct sdc_folder {
	struct sdc_private_folder root;
	char path[SDC_PATH_MAX]; /* the package's root, inside @root; "" if there is none */
	size_t depth; /* how many levels @path lies below @root */
	int *fds; /* for each file of the registry: the descriptor behind it, or -1 */
	enum sdc_placement *layout; /* for each file too */
	size_t count;
	bool owns_libraries; /* if not, the sealed copies own their descriptors */
	char problem[SIDECAR_NAME_SIZE + 64]; /* a description of what it lacks; or "" */
};

/*
 * Creates the folder and its data files. If there is no writable place for it, this still succeeds,
 * and the libraries are loaded through /proc. Always free *out.
 */
enum sidecar_status sdc_folder_make(const struct sdc_copies *copies,
	const struct sdc_load_plan *plan, struct sdc_folder **out, struct sdc_report *report);

/* Takes the libraries' descriptors over from @copies. */
void sdc_folder_keep_libraries(struct sdc_folder *folder, struct sdc_copies *copies);

/* The path of @file in the folder; false, and "", if there is no folder. */
bool sdc_folder_path(const struct sdc_folder *folder, const struct sdc_file *file, char *path);

/* Makes @file a link to @target. Returns 0 or an errno value. */
int sdc_folder_link(
	const struct sdc_folder *folder, const struct sdc_file *file, const char *target);

/* Links every file that has a descriptor to this process's. Returns 0 or an errno value. */
int sdc_folder_link_here(const struct sdc_folder *folder, const struct sdc_registry *registry);

/*
 * Call this in the child after fork(). Either process may outlive the other, so the links are
 * changed to lead each process to its own descriptors. Other programs cannot follow such links, so
 * small data files are copied.
 */
void sdc_folder_share_with_fork(const struct sdc_folder *folder);

/* NULL is allowed. */
void sdc_folder_free(struct sdc_folder *folder);

#endif
