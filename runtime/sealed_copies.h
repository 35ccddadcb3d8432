/* A package's verified bytes, whether they came from a folder or from an archive. */
#ifndef SDC_RUNTIME_SEALED_COPIES_H
#define SDC_RUNTIME_SEALED_COPIES_H

#include "registry/registry.h"

struct sdc_contents {
	const struct sdc_registry *registry;
	int *libraries; /* a sealed file for each library, in load order */

	/* Copies @file into the empty memory file @copy, and holds what it copied to the pin. */
	enum sidecar_status (*fetch)(
		void *source, const struct sdc_file *file, int copy, struct sdc_report *report);
	void *source;

	/*
	 * For each file of the registry: if it is too large to copy, the descriptor that was
	 * hashed; else -1. NULL where the source is an archive.
	 */
	int *large_files;

	/*
	 * For each library, a handle if this process has loaded its bytes already. It is then not
	 * copied: @libraries has the file that is loaded. May be NULL.
	 */
	void **loaded;
};

/* Makes an empty memory file for each library that is to be copied. Free @contents in every case.
 */
enum sidecar_status sdc_contents_create(struct sdc_contents *contents, struct sdc_report *report);

/* Whether @file is a library that this process has not loaded already. */
bool sdc_contents_is_fresh(const struct sdc_contents *contents, const struct sdc_file *file);

/* Allocates the copies' pages, which shortens each write to them. */
void sdc_contents_reserve(const struct sdc_contents *contents);

/* The memory file to copy @file into while it is hashed, or -1. */
int sdc_contents_copy_of(const struct sdc_contents *contents, const struct sdc_file *file);

/* Seals the libraries, once all of their bytes have been copied and have matched. */
enum sidecar_status sdc_contents_seal(struct sdc_contents *contents, struct sdc_report *report);

/* A fresh sealed copy of any file, hashed again, for the caller to close. */
enum sidecar_status sdc_contents_fetch(const struct sdc_contents *contents,
	const struct sdc_file *file, int *fd, struct sdc_report *report);

void sdc_contents_free(struct sdc_contents *contents);

#endif
