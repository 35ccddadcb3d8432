/* Searches the libraries of other packages, and those that the host loaded itself. */
#include "runtime/load/linux/reuse.h"

#include <fcntl.h>
#include <stdlib.h>

#include "runtime/load/linux/alias.h"
#include "runtime/load/linux/instance.h"

static void *find_in_packages(const struct sdc_file *library, int *fd)
{
	void *handle = NULL;

	*fd = -1;
	for (struct sdc_instance *each = NULL; (each = sdc_instance_next(each));) {
		for (size_t i = 0; !handle && i < each->count && each->entries[i].is_library; i++) {
			if (!sdc_digest_equal(&each->entries[i].verity, &library->hashes.verity) ||
				sdc_instance_entry_duplicate(&each->entries[i], fd) != 0 || *fd < 0)
				continue;
			handle = sdc_linker_reopen(*fd, NULL);
			if (!handle)
				sdc_os_close(fd);
		}
	}
	return handle;
}

/* A file that was replaced after it was loaded shows as deleted, and so does not match. */
static bool has_pinned_bytes(const struct sdc_directory *directory, const struct sdc_file *library,
	void *handle, int *fd)
{
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_file_info status;
	char path[SDC_PATH_MAX];

	return sdc_linker_path(handle, path) &&
		sdc_os_open_regular(SDC_WORKING_FOLDER, path, fd, &status) == 0 &&
		sdc_os_move_high(fd) == 0 && status.size == library->size &&
		sdc_directory_check_descriptor(directory, library, *fd, -1, &quiet) == SIDECAR_OK;
}

void *sdc_reuse_find(const struct sdc_directory *directory, const struct sdc_file *library,
	const char *name, int *fd)
{
	void *ours = find_in_packages(library, fd), *named = sdc_alias_resolve(name, NULL);
	int other = -1;

	if (!named || named == ours || !has_pinned_bytes(directory, library, named, &other)) {
		sdc_os_close(&other);
		sdc_linker_close(named);
		return ours;
	}
	sdc_os_close(fd);
	sdc_linker_close(ours);
	*fd = other;
	return named;
}

enum sidecar_status sdc_reuse_loaded(
	const struct sdc_directory *directory, struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_registry *registry = copies->registry;

	copies->libraries = sdc_descriptors_make(registry->library_count);
	copies->loaded = calloc(registry->library_count + 1, sizeof(*copies->loaded));
	if (!copies->libraries || !copies->loaded)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->library_count; i++) {
		const struct sdc_file *library = registry->libraries[i];

		copies->loaded[i] = sdc_reuse_find(
			directory, library, sdc_library_name(library), &copies->libraries[i]);
	}
	return SIDECAR_OK;
}
