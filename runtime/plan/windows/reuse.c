/* Finds DLLs that this process has loaded from elsewhere, and that have the pinned bytes. */
#include "runtime/load/load.h"
#include "runtime/load/windows/linker.h"

/* A DLL that is loaded from the package's own file needs nothing: loading it again gives it. */
static void *find_identical(
	const struct sdc_directory *directory, const struct sdc_file *file, int *fd)
{
	void *library = sdc_linker_open_loaded(sdc_base_name(file->name));
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_file_info loaded, installed;
	char path[SDC_PATH_MAX];

	if (library && sdc_linker_path(library, path) &&
		sdc_os_open_held(SDC_WORKING_FOLDER, path, fd, &loaded) == 0 &&
		loaded.size == file->size &&
		sdc_os_info(directory->fd, file->name, &installed) == 0 &&
		!sdc_file_id_equal(loaded.id, installed.id) && sdc_linker_is_file(library, *fd) &&
		sdc_directory_check_descriptor(directory, file, *fd, -1, &quiet) == SIDECAR_OK)
		return library;
	sdc_os_close(fd);
	sdc_linker_close(library);
	return NULL;
}

enum sidecar_status sdc_reuse_loaded(
	const struct sdc_directory *directory, struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_registry *registry = directory->registry;

	copies->loaded = calloc(registry->library_count + 1, sizeof(*copies->loaded));
	copies->libraries = sdc_descriptors_make(registry->library_count);
	if (!copies->loaded || !copies->libraries)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->library_count; i++)
		copies->loaded[i] =
			find_identical(directory, registry->libraries[i], &copies->libraries[i]);
	return SIDECAR_OK;
}
