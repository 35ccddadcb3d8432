/* Loads a package into the host, step by step, with the plan that the probe has tested. */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "registry/system.h"
#include "runtime/check/linux/valgrind.h"
#include "runtime/check/startup.h"
#include "runtime/load/linux/alias.h"
#include "runtime/load/linux/conflicts.h"
#include "runtime/load/linux/fork_guard.h"
#include "runtime/load/linux/instance.h"
#include "runtime/load/linux/load_error.h"
#include "runtime/load/linux/load_walk.h"
#include "runtime/load/linux/lookups.h"
#include "runtime/load/linux/reuse.h"
#include "runtime/load/thread_runtime.h"
#include "runtime/plan/linux/interposition.h"

struct loader {
	struct sdc_loaded_package *loaded;
	struct sdc_startup *startup;
	const struct sdc_registry *registry;
	struct sdc_report *report;
	const struct sdc_folder *folder;
	size_t next_alias; /* an index into the instance's entries */
	struct sdc_load_error error;
	struct sdc_load_walk walk;
};

/* Another thread may have loaded a library while the probe ran. */
static void reuse_if_loaded_since(struct loader *loader, const struct sdc_file *library)
{
	struct sdc_copies *copies = &loader->startup->copies;
	void **handle = &copies->loaded[library->order];
	int fd = -1;

	if (!*handle)
		*handle = sdc_reuse_find(
			&loader->startup->directory, library, sdc_library_name(library), &fd);
	if (fd >= 0)
		dup3(fd, loader->folder->fds[library - loader->registry->files], O_CLOEXEC);
	sdc_os_close(&fd);
}

static enum sidecar_status check_name(
	const struct loader *loader, const struct sdc_load_step *step, void *handle)
{
	return sdc_conflicts_check_name(
		&loader->startup->directory, loader->folder, step, handle, loader->report);
}

/* Finds every conflict before any of the package's constructors runs. */
static enum sidecar_status find_conflicts(struct loader *loader)
{
	const struct sdc_copies *copies = &loader->startup->copies;
	const struct sdc_probes *probes = &loader->startup->probes;
	const struct sdc_registry *registry = loader->registry;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; i < registry->library_count; i++)
		reuse_if_loaded_since(loader, registry->libraries[i]);
	for (size_t i = 0; status == SIDECAR_OK && i < probes->setup.plan.count; i++) {
		const struct sdc_load_step *step = &probes->setup.plan.steps[i];

		status = check_name(loader, step,
			step->kind == SDC_LOAD_EXTERNAL ? NULL : copies->loaded[step->file->order]);
	}
	for (size_t i = 0; status == SIDECAR_OK && i < registry->library_count; i++)
		status = sdc_conflicts_check_library(&loader->startup->directory, copies,
			registry->libraries[i], loader->report);
	if (status == SIDECAR_OK && sdc_linker_additions() != probes->setup.additions)
		status = sdc_interposition_check(
			copies, &probes->settings.places, NULL, loader->report);
	return status;
}

static enum sidecar_status report_load_error(
	const struct loader *loader, const struct sdc_load_step *step)
{
	const struct sdc_load_failure failure = { loader->registry, loader->folder, step,
		SDC_IN_HOST, &loader->error };

	return sdc_load_refuse(&failure, loader->report);
}

static enum sidecar_status set_entry_name(
	const struct loader *loader, struct sdc_instance_entry *entry, const char *name)
{
	entry->name = strdup(name);
	return entry->name ? SIDECAR_OK : sdc_fail_memory(loader->report);
}

static void keep_loaded(void *handle)
{
	sdc_linker_close(sdc_linker_open(
		sdc_linker_name(handle), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE, NULL));
}

static enum sidecar_status load_library(
	struct loader *loader, const struct sdc_load_step *step, void **handle)
{
	struct sdc_instance *instance = loader->loaded->instance;
	struct sdc_instance_entry *entry = &instance->entries[step->file->order];
	struct sdc_library *library = &loader->loaded->libraries[step->file->order];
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
	if (sdc_is_thread_runtime(library)) {
		keep_loaded(*handle);
		entry->needs_no_siblings = !step->file->own && !sdc_may_use_own_folder(entry->fd);
	}
	return check_name(loader, step, *handle);
}

/* Makes the step's name lead to @library. *handle keeps the name loaded. */
static enum sidecar_status add_alias(
	struct loader *loader, const struct sdc_load_step *step, void *library, void **handle)
{
	struct sdc_instance_entry *entry = &loader->loaded->instance->entries[loader->next_alias];
	void *held = sdc_linker_open_loaded(step->name),
	     *named = sdc_alias_resolve(step->name, NULL);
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
	struct loader *loader, const struct sdc_load_step *step, void **handle)
{
	const char *path = step->path ? step->path : step->tested;
	void *library = sdc_alias_resolve(step->name, NULL);
	enum sidecar_status status;

	if (!library)
		library = sdc_linker_open(path ? path : step->name,
			RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE, &loader->error);
	if (!library)
		return sdc_load_walk_defer(&loader->walk, &loader->error)
			? SIDECAR_OK
			: report_load_error(loader, step);
	status = add_alias(loader, step, library, handle);
	sdc_linker_close(library);
	return status;
}

/* Loads the driver that the probe tested, unless the linker would find that one anyway. */
static enum sidecar_status load_driver(const struct sdc_probes *probes, struct sdc_report *report)
{
	const char *path = sdc_probes_driver(probes);
	bool found_anyway = !probes->setup.plan.has_search_paths;
	struct sdc_load_error error;

	if (!path)
		return SIDECAR_OK;
	if (found_anyway && probes->driver[0] &&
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

static enum sidecar_status run_steps(struct loader *loader, const struct sdc_load_plan *plan)
{
	struct sdc_loaded_package *loaded = loader->loaded;
	const struct sdc_load_step *step;
	enum sidecar_status status = SIDECAR_OK;

	loader->walk.plan = plan;
	loaded->count = plan->count;
	while (status == SIDECAR_OK && (step = sdc_load_walk_next(&loader->walk))) {
		void **handle = &loaded->handles[step - plan->steps];

		if (*handle)
			continue;
		if (step->kind == SDC_LOAD_LIBRARY)
			status = load_library(loader, step, handle);
		else if (step->kind == SDC_LOAD_EXTERNAL)
			status = load_external(loader, step, handle);
		else
			status = add_alias(
				loader, step, loaded->libraries[step->file->order].handle, handle);
	}
	return status;
}

enum sidecar_status sdc_package_load(
	struct sdc_loaded_package *loaded, struct sdc_startup *startup, struct sdc_report *report)
{
	struct sdc_probes *probes = &startup->probes;
	const struct sdc_registry *registry = probes->registry;
	struct loader loader = { loaded, startup, registry, report, probes->setup.folder,
		.next_alias = registry->library_count };
	enum sidecar_status status;
	int error;

	if (!probes->setup.folder)
		return SIDECAR_OK;
	status = find_conflicts(&loader);
	if (status != SIDECAR_OK)
		return status;
	error = sdc_folder_link_here(probes->setup.folder, registry);
	if (error)
		return sdc_fail_errno(report, error, probes->setup.folder->path, "link its files");
	sdc_valgrind_prepare(probes->setup.folder, &startup->copies);
	loaded->handles = calloc(probes->setup.plan.count + 1, sizeof(*loaded->handles));
	loaded->libraries = calloc(registry->library_count + 1, sizeof(*loaded->libraries));
	if (!loaded->handles || !loaded->libraries)
		return sdc_fail_memory(report);
	loaded->instance = sdc_instance_open(
		registry, probes->setup.folder, probes->setup.plan.count - registry->library_count);
	if (!loaded->instance)
		return sdc_fail_memory(report);
	sdc_folder_keep_libraries(probes->setup.folder, &startup->copies);
	probes->setup.folder = NULL;
	status = load_driver(probes, report);
	return status == SIDECAR_OK ? run_steps(&loader, &probes->setup.plan) : status;
}

bool sdc_package_file_path(const struct sdc_loaded_package *loaded, const struct sdc_file *file,
	char path[SDC_PATH_MAX])
{
	return loaded->instance && sdc_folder_path(loaded->instance->folder, file, path);
}

const char *sdc_package_library_path(
	const struct sdc_loaded_package *loaded, const struct sdc_file *library)
{
	return sdc_linker_name(loaded->libraries[library->order].handle);
}

void sdc_package_unload(struct sdc_loaded_package *loaded)
{
	if (!sdc_loader_is_broken()) {
		while (loaded->count > 0)
			sdc_linker_close(loaded->handles[--loaded->count]);
		sdc_instance_close(loaded->instance);
	}
	free(loaded->handles);
	free(loaded->libraries);
	*loaded = (struct sdc_loaded_package){ 0 };
}
