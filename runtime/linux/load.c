/* Loads a package into the host, step by step, with the plan that the probe has tested. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "registry/system.h"
#include "runtime/linux/alias.h"
#include "runtime/linux/conflicts.h"
#include "runtime/linux/fork_guard.h"
#include "runtime/linux/instance.h"
#include "runtime/linux/interposition.h"
#include "runtime/linux/load_error.h"
#include "runtime/linux/lookups.h"
#include "runtime/linux/reuse.h"
#include "runtime/linux/valgrind.h"
#include "runtime/startup.h"

struct loader {
	struct sdc_resident *resident;
	struct sdc_startup *startup;
	const struct sdc_registry *registry;
	struct sdc_report *report;
	const struct sdc_folder *folder;
	size_t next_alias; /* an index into the instance's entries */
	struct sdc_load_error error;
};

/* Another thread may have loaded a library while the probe ran. */
static void reuse_if_loaded_since(struct loader *loader, const struct sdc_file *library)
{
	struct sdc_contents *contents = &loader->startup->contents;
	void **handle = &contents->loaded[library->order];
	int fd = -1;

	if (!*handle)
		*handle = sdc_reuse_find(
			&loader->startup->directory, library, sdc_library_name(library), &fd);
	if (fd >= 0)
		dup3(fd, loader->folder->fds[library - loader->registry->files], O_CLOEXEC);
	sdc_os_close(&fd);
}

static enum sidecar_status check_name(
	const struct loader *loader, const struct sdc_step *step, void *handle)
{
	return sdc_conflicts_check_name(
		&loader->startup->directory, loader->folder, step, handle, loader->report);
}

/* Finds every conflict before any of the package's constructors runs. */
static enum sidecar_status find_conflicts(struct loader *loader)
{
	const struct sdc_contents *contents = &loader->startup->contents;
	const struct sdc_trials *trials = &loader->startup->trials;
	const struct sdc_registry *registry = loader->registry;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; i < registry->library_count; i++)
		reuse_if_loaded_since(loader, registry->libraries[i]);
	for (size_t i = 0; status == SIDECAR_OK && i < trials->setup.plan.count; i++) {
		const struct sdc_step *step = &trials->setup.plan.steps[i];

		status = check_name(loader, step,
			step->kind == SDC_LOAD_OUTSIDE ? NULL
						       : contents->loaded[step->file->order]);
	}
	for (size_t i = 0; status == SIDECAR_OK && i < registry->library_count; i++)
		status = sdc_conflicts_check_library(&loader->startup->directory, contents,
			registry->libraries[i], loader->report);
	if (status == SIDECAR_OK && sdc_linker_additions() != trials->setup.additions)
		status = sdc_interposition_check(
			contents, &trials->settings.outside, NULL, loader->report);
	return status;
}

static enum sidecar_status report_load_error(
	const struct loader *loader, const struct sdc_step *step)
{
	const struct sdc_load_failure failure = { loader->registry, loader->folder, step,
		SDC_IN_HOST, &loader->error };

	return sdc_load_refuse(&failure, loader->report);
}

static enum sidecar_status set_entry_name(
	const struct loader *loader, struct sdc_entry *entry, const char *name)
{
	entry->name = strdup(name);
	return entry->name ? SIDECAR_OK : sdc_fail_memory(loader->report);
}

/*
 * Recognizes a thread pool, such as OpenMP's. Its idle threads run its code and cannot be stopped,
 * so it must never be unloaded.
 */
static bool is_thread_runtime(const struct sdc_library *library)
{
	static const char *const symbols[] = { "GOMP_parallel", "GOMP_parallel_start",
		"__kmpc_fork_call", "TBB_runtime_interface_version", "openblas_set_num_threads",
		"blas_thread_shutdown_", "pthreadpool_create" };

	for (size_t i = 0; i < ARRAY_LEN(symbols); i++) {
		if (sdc_linker_symbol(library, symbols[i]))
			return true;
	}
	return false;
}

static void keep_loaded(void *handle)
{
	sdc_linker_close(sdc_linker_open(
		sdc_linker_name(handle), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE, NULL));
}

static enum sidecar_status load_library(
	struct loader *loader, const struct sdc_step *step, void **handle)
{
	struct sdc_instance *instance = loader->resident->instance;
	struct sdc_entry *entry = &instance->entries[step->file->order];
	struct sdc_library *library = &loader->resident->libraries[step->file->order];
	char path[SDC_PATH_MAX];

	if (!sdc_folder_path(instance->folder, step->file, path) ||
		!sdc_os_is_file_at(entry->fd, path))
		stpcpy(path, sdc_linker_descriptor_path(entry->fd).text);
	if (set_entry_name(loader, entry, path) != SIDECAR_OK)
		return SIDECAR_OUT_OF_MEMORY;
	*handle = sdc_linker_load(entry->fd, path, &loader->error);
	if (!*handle)
		return report_load_error(loader, step);
	*library = sdc_library_of(*handle);
	if (is_thread_runtime(library)) {
		keep_loaded(*handle);
		entry->needs_no_siblings = !step->file->own && !sdc_may_use_own_folder(entry->fd);
	}
	return check_name(loader, step, *handle);
}

/* Makes the step's name lead to @library. *handle keeps the name loaded. */
static enum sidecar_status add_alias(
	struct loader *loader, const struct sdc_step *step, void *library, void **handle)
{
	struct sdc_entry *entry = &loader->resident->instance->entries[loader->next_alias];
	void *held = sdc_linker_resident(step->name), *named = sdc_alias_resolve(step->name, NULL);
	enum sidecar_status status = SIDECAR_OK;

	sdc_linker_close(named);
	/* An optional name may belong to another package, which must stay free to unload. */
	if (named == library || step->rule == SDC_ALIAS_REQUIRED)
		*handle = held;
	else
		sdc_linker_close(held);
	if (!held) {
		loader->next_alias++;
		*handle = sdc_alias_load(step->name, library, &entry->fd, &loader->error);
		status = *handle ? set_entry_name(loader, entry, sdc_linker_name(*handle))
				 : report_load_error(loader, step);
	}
	if (status != SIDECAR_OK)
		return status;
	return check_name(loader, step, library);
}

/* An external library is never unloaded, because it may have started threads. */
static enum sidecar_status load_external(
	struct loader *loader, const struct sdc_step *step, void **handle)
{
	const char *path = step->path ? step->path : step->tested;
	void *library = sdc_alias_resolve(step->name, NULL);
	enum sidecar_status status;

	if (!library)
		library = sdc_linker_open(path ? path : step->name,
			RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE, &loader->error);
	if (!library)
		return report_load_error(loader, step);
	status = add_alias(loader, step, library, handle);
	sdc_linker_close(library);
	return status;
}

/* Loads the driver that the probe tested, unless the linker would find that one anyway. */
static enum sidecar_status load_driver(const struct sdc_trials *trials, struct sdc_report *report)
{
	const char *path = sdc_trials_driver(trials);
	bool found_anyway = !trials->setup.plan.has_search_paths;
	struct sdc_load_error error;

	if (!path)
		return SIDECAR_OK;
	if (found_anyway && trials->driver[0] &&
		sdc_search_is_common(SDC_DRIVER_SONAME, path, &found_anyway) != 0)
		return sdc_fail_memory(report);
	if (found_anyway || sdc_linker_open(path, RTLD_LAZY, &error))
		return SIDECAR_OK;
	if (error.shortage)
		return sdc_fail_errno(report, error.shortage, path, "load it");
	return sdc_fail(report, SIDECAR_DRIVER_FAILED, path,
		"loads in the probe but not in this process (%.400s)" SDC_FIX "restart the process",
		error.text);
}

static enum sidecar_status run_steps(struct loader *loader, const struct sdc_plan *plan)
{
	struct sdc_resident *resident = loader->resident;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < plan->count; i++) {
		const struct sdc_step *step = &plan->steps[i];
		void **handle = &resident->handles[resident->count++];

		if (step->kind == SDC_LOAD_LIBRARY)
			status = load_library(loader, step, handle);
		else if (step->kind == SDC_LOAD_OUTSIDE)
			status = load_external(loader, step, handle);
		else
			status = add_alias(loader, step,
				resident->libraries[step->file->order].handle, handle);
	}
	return status;
}

enum sidecar_status sdc_resident_load(
	struct sdc_resident *resident, struct sdc_startup *startup, struct sdc_report *report)
{
	struct sdc_trials *trials = &startup->trials;
	const struct sdc_registry *registry = trials->registry;
	struct loader loader = { resident, startup, registry, report, trials->setup.folder,
		.next_alias = registry->library_count };
	enum sidecar_status status;
	int error;

	if (!trials->setup.folder)
		return SIDECAR_OK;
	status = find_conflicts(&loader);
	if (status != SIDECAR_OK)
		return status;
	error = sdc_folder_link_here(trials->setup.folder, registry);
	if (error)
		return sdc_fail_errno(report, error, trials->setup.folder->path, "link its files");
	sdc_valgrind_prepare(trials->setup.folder, &startup->contents);
	resident->handles = calloc(trials->setup.plan.count + 1, sizeof(*resident->handles));
	resident->libraries = calloc(registry->library_count + 1, sizeof(*resident->libraries));
	if (!resident->handles || !resident->libraries)
		return sdc_fail_memory(report);
	resident->instance = sdc_instance_open(
		registry, trials->setup.folder, trials->setup.plan.count - registry->library_count);
	if (!resident->instance)
		return sdc_fail_memory(report);
	sdc_folder_keep_libraries(trials->setup.folder, &startup->contents);
	trials->setup.folder = NULL;
	status = load_driver(trials, report);
	return status == SIDECAR_OK ? run_steps(&loader, &trials->setup.plan) : status;
}

bool sdc_resident_path(
	const struct sdc_resident *resident, const struct sdc_file *file, char path[SDC_PATH_MAX])
{
	return resident->instance && sdc_folder_path(resident->instance->folder, file, path);
}

void sdc_resident_unload(struct sdc_resident *resident)
{
	if (!sdc_loader_is_broken()) {
		while (resident->count > 0)
			sdc_linker_close(resident->handles[--resident->count]);
		sdc_instance_close(resident->instance);
	}
	free(resident->handles);
	free(resident->libraries);
	*resident = (struct sdc_resident){ 0 };
}
