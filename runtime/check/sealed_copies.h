/*
 * The verified copies of a package's libraries. Each is a file in memory that is sealed against
 * changes once its hash has matched, so the bytes that get loaded are the bytes that were checked.
 * The source is a folder or a zip.
 */
#ifndef SDC_RUNTIME_CHECK_SEALED_COPIES_H
#define SDC_RUNTIME_CHECK_SEALED_COPIES_H

#include "registry/registry.h"

enum sdc_copy_origin {
	SDC_OWN_COPY,
	SDC_SHARED_COPY, /* another process made and sealed it */
	SDC_WRONG_COPY, /* a shared copy whose bytes are not the pinned ones */
};

struct sdc_copies {
	const struct sdc_registry *registry;
	int *libraries; /* a sealed file for each library, in load order */

	/* Copies @file from @source into the empty file @copy, and checks it against its pin. */
	enum sidecar_status (*fetch)(
		void *source, const struct sdc_file *file, int copy, struct sdc_report *report);
	void *source;

	/*
	 * For each file of the registry: the descriptor that was hashed, if the file is too large
	 * to copy; otherwise -1. The array is NULL if the source is a zip.
	 */
	int *large_files;

	/*
	 * For each library: a handle if this process has already loaded the same bytes. Such a
	 * library is not copied, and @libraries has the loaded file. The array may be NULL.
	 */
	void **loaded;

	/* For each library. The array is NULL if no copy is shared. */
	enum sdc_copy_origin *origins;
};

/* Creates an empty memory file for each library that needs a copy. Always free @copies. */
enum sidecar_status sdc_copies_create(struct sdc_copies *copies, struct sdc_report *report);

/* Whether @file is a library that this process has not loaded already. */
bool sdc_copies_is_needed(const struct sdc_copies *copies, const struct sdc_file *file);

/* Allocates the copies' pages in advance, which makes each write quicker. */
void sdc_copies_reserve(const struct sdc_copies *copies);

/* Whether the copy of @file came from another process, and so has yet to be checked. */
bool sdc_copies_is_shared(const struct sdc_copies *copies, const struct sdc_file *file);

/* The memory file to copy @file into while it is hashed, or -1. */
int sdc_copies_target(const struct sdc_copies *copies, const struct sdc_file *file);

/*
 * Seals the libraries, once all of their bytes have been copied and have matched. A wrong shared
 * copy, or one that cannot be sealed because of a fork, is replaced by a new one.
 */
enum sidecar_status sdc_copies_seal(struct sdc_copies *copies, struct sdc_report *report);

/* Makes a new sealed copy of any file of the package, and checks its hash. The caller closes it. */
enum sidecar_status sdc_copies_fetch(const struct sdc_copies *copies, const struct sdc_file *file,
	int *fd, struct sdc_report *report);

void sdc_copies_free(struct sdc_copies *copies);

#endif
