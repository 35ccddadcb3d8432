/*
 * The packages that have libraries in this process. One stays in the list, and in use in the store,
 * after sidecar_close() if a library of its is still loaded: dlclose() does not unload every
 * library, and another package may share one.
 */
#include <stdlib.h>
#include <string.h>

#include "runtime/load/linux/load.h"

struct sdc_resident {
	struct sdc_resident *next;
	bool closed;
	struct sdc_use_lock lock; /* once it is closed */
	struct sdc_digest files; /* of their names and bytes */
	char folder[];
};

/* The process lock guards this. */
static struct sdc_resident *residents;

struct sdc_resident *sdc_resident_add(const struct sdc_package *package)
{
	struct sdc_resident *added = calloc(1, sizeof(*added) + strlen(package->folder.path) + 1);

	if (!added)
		return NULL;
	added->files = sdc_registry_digest_without(package->registry, UINT64_MAX);
	stpcpy(added->folder, package->folder.path);
	sdc_process_lock();
	added->next = residents;
	residents = added;
	sdc_process_unlock();
	return added;
}

bool sdc_resident_is_other(const struct sdc_resident *own, const char *path)
{
	bool other = false;

	sdc_process_lock();
	for (const struct sdc_resident *each = residents; each; each = each->next)
		other |= sdc_path_is_within(path, each->folder) &&
			!sdc_digest_equal(&each->files, &own->files);
	sdc_process_unlock();
	return other;
}

static int is_within(struct dl_phdr_info *library, size_t size, void *folder)
{
	(void)size;
	return sdc_path_is_within(library->dlpi_name, folder);
}

/* dl_iterate_phdr() does not take the lock under which constructors run, so ours may be held. */
static bool is_needed(struct sdc_resident *resident)
{
	for (const struct sdc_resident *other = resident->next; resident->closed && other;
		other = other->next) {
		if (other->closed && strcmp(other->folder, resident->folder) == 0 &&
			sdc_file_id_equal(other->lock.id, resident->lock.id))
			return false;
	}
	return !resident->closed || dl_iterate_phdr(is_within, resident->folder);
}

void sdc_host_finish(struct sdc_loader *loader, struct sdc_use_lock *lock)
{
	if (!loader->resident || sdc_loader_is_broken())
		return;
	sdc_process_lock();
	loader->resident->closed = true;
	loader->resident->lock = *lock;
	*lock = (struct sdc_use_lock){ .fd = -1 };
	for (struct sdc_resident **link = &residents, *each; (each = *link);) {
		if (is_needed(each)) {
			link = &each->next;
			continue;
		}
		*link = each->next;
		sdc_use_lock_release(&each->lock);
		free(each);
	}
	sdc_process_unlock();
}
