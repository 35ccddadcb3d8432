/* Loads a package into the host, step by step, with the plan that the probe has tested. */
#include "registry/dlls.h"
#include "runtime/check/startup.h"
#include "runtime/check/windows/folder.h"
#include "runtime/load/thread_runtime.h"
#include "runtime/load/windows/load_dll.h"

struct sdc_instance {
	struct sdc_folder *folder;
	char *paths[]; /* for each library */
};

static struct sdc_held_dll dll_of(const struct sdc_folder *folder, const struct sdc_load_step *step)
{
	return (struct sdc_held_dll){ step->file->name, sdc_folder_file(folder, step->file),
		step->rule == SDC_ALIAS_REQUIRED };
}

static const char *tested_path(const struct sdc_load_step *step)
{
	return step->tested ? step->tested : step->path ? step->path : "";
}

/* Fails if a DLL called @name is loaded, and is not the file that the probe had. */
static enum sidecar_status check_external(
	const char *user, const char *name, const char *tested, struct sdc_report *report)
{
	void *library = sdc_dll_kind(name) == SDC_DLL_SYSTEM ? NULL : sdc_linker_open_loaded(name);
	char path[SDC_PATH_MAX] = "another copy";
	const bool same =
		!library || (sdc_linker_path(library, path) && sdc_os_is_same_file(path, tested));

	sdc_linker_close(library);
	if (same)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, user,
		"was tested with %.300s, but this process has loaded %.300s" SDC_FIX
		"remove that file, or name its folder in library_folders",
		tested, path);
}

/* Finds every conflict before any of the package's code runs. */
static enum sidecar_status find_conflicts(
	const struct sdc_probes *probes, struct sdc_report *report)
{
	const struct sdc_load_setup *setup = &probes->setup;
	const char *driver = sdc_probes_driver(probes);
	enum sidecar_status status = driver
		? check_external(probes->registry->release, SDC_DRIVER_DLL, driver, report)
		: SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < setup->plan.count; i++) {
		const struct sdc_load_step *step = &setup->plan.steps[i];
		const struct sdc_held_dll dll = dll_of(setup->folder, step);

		status = step->kind == SDC_LOAD_LIBRARY
			? sdc_dll_check_name(&dll, report)
			: check_external(dll.name, step->name, tested_path(step), report);
	}
	return status;
}

static enum sidecar_status load_external(
	const char *user, const char *name, const char *tested, struct sdc_report *report)
{
	void *library;
	const enum sidecar_status status =
		sdc_dll_load_external(user, name, tested, &library, report);

	return status == SIDECAR_OK ? check_external(user, name, tested, report) : status;
}

/* Windows keeps a DLL's imports loaded, and a thread runtime must outlive its threads. */
static enum sidecar_status load_library(struct sdc_loaded_package *loaded,
	const struct sdc_load_step *step, void **handle, struct sdc_report *report)
{
	const struct sdc_held_dll dll = dll_of(loaded->instance->folder, step);
	const enum sidecar_status status = sdc_dll_load(&dll, handle, report);
	struct sdc_library *library = &loaded->libraries[step->file->order];
	char **path = &loaded->instance->paths[step->file->order];

	if (status != SIDECAR_OK)
		return status;
	*library = sdc_library_of(*handle);
	if (sdc_is_thread_runtime(library))
		sdc_linker_keep(*handle);
	*path = sdc_linker_copy_name(*handle);
	return *path ? SIDECAR_OK : sdc_fail_memory(report);
}

/* The driver comes first: the CUDA runtime asks for it by name, and must get the tested one. */
static enum sidecar_status run_steps(struct sdc_loaded_package *loaded,
	const struct sdc_probes *probes, struct sdc_report *report)
{
	const struct sdc_load_plan *plan = &probes->setup.plan;
	const char *driver = sdc_probes_driver(probes);
	enum sidecar_status status = driver
		? load_external(probes->registry->release, SDC_DRIVER_DLL, driver, report)
		: SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < plan->count; i++) {
		const struct sdc_load_step *step = &plan->steps[i];
		void **handle = &loaded->handles[loaded->count++];

		status = step->kind == SDC_LOAD_LIBRARY
			? load_library(loaded, step, handle, report)
			: load_external(step->file->name, step->name, tested_path(step), report);
	}
	return status;
}

enum sidecar_status sdc_package_load(
	struct sdc_loaded_package *loaded, struct sdc_startup *startup, struct sdc_report *report)
{
	struct sdc_probes *probes = &startup->probes;
	const size_t count = probes->registry->library_count;
	enum sidecar_status status;

	if (!probes->setup.folder || count == 0)
		return SIDECAR_OK;
	status = find_conflicts(probes, report);
	if (status != SIDECAR_OK)
		return status;
	loaded->handles = calloc(probes->setup.plan.count, sizeof(*loaded->handles));
	loaded->libraries = calloc(count, sizeof(*loaded->libraries));
	if (!loaded->handles || !loaded->libraries)
		return sdc_fail_memory(report);
	loaded->instance = calloc(1, sizeof(*loaded->instance) + count * sizeof(char *));
	if (!loaded->instance)
		return sdc_fail_memory(report);
	loaded->instance->folder = probes->setup.folder;
	probes->setup.folder = NULL;
	probes->setup.probe = NULL;
	return run_steps(loaded, probes, report);
}

bool sdc_package_file_path(const struct sdc_loaded_package *loaded, const struct sdc_file *file,
	char path[SDC_PATH_MAX])
{
	const int fd = loaded->instance ? sdc_folder_file(loaded->instance->folder, file) : -1;

	return fd >= 0 && sdc_path_of_file(fd, path) == 0;
}

const char *sdc_package_library_path(
	const struct sdc_loaded_package *loaded, const struct sdc_file *library)
{
	return loaded->instance->paths[library->order];
}

void sdc_package_unload(struct sdc_loaded_package *loaded)
{
	struct sdc_instance *instance = loaded->instance;

	/* Windows forbids FreeLibrary() in DllMain. */
	while (loaded->count > 0 && !sdc_loader_is_broken())
		sdc_linker_close(loaded->handles[--loaded->count]);
	for (size_t i = 0; instance && i < instance->folder->registry->library_count; i++)
		free(instance->paths[i]);
	if (instance)
		sdc_folder_free(instance->folder);
	free(instance);
	free(loaded->handles);
	free(loaded->libraries);
	*loaded = (struct sdc_loaded_package){ 0 };
}
