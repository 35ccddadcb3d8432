/* Finds loaded libraries that would make a package behave differently here than in the probe. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "binary/dynsym.h"
#include "common/linker/linux/alias.h"
#include "registry/system.h"
#include "runtime/load/linux/load.h"

/* After searching a library for this many file names, assume that it uses one of them. */
#define MAX_SEARCHES 16

/*
 * The next three guess from a library's imports and strings which files it may open while it runs.
 * They miss a name that it builds then, and give true if it cannot be read.
 */
static bool imports(const char *path, const char *function)
{
	struct sdc_dynsym table;
	const bool found =
		sdc_dynsym_read_path(path, &table) != 0 || sdc_dynsym_find(&table, function);

	sdc_dynsym_free(&table);
	return found;
}

/* With @alone, a match after a slash does not count. */
static bool contains(const char *path, const char *text, size_t length, bool alone)
{
	const char *bytes = NULL, *at;
	struct sdc_file_info info;
	int fd;

	if (sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info) == 0)
		sdc_os_map(fd, info.size, (const void **)&bytes);
	sdc_os_close(&fd);
	if (!bytes)
		return true;
	at = bytes;
	do
		at = memmem(at + 1, (size_t)(bytes + info.size - at), text, length);
	while (at && alone && at[-1] == '/');
	sdc_os_unmap(bytes, info.size);
	return at;
}

static bool may_use_own_folder(const char *path)
{
	return imports(path, "dladdr") || imports(path, "dladdr1") || imports(path, "dlinfo") ||
		(imports(path, "dlopen") && contains(path, "$ORIGIN/", strlen("$ORIGIN/"), false));
}

/* The probe had this alias, so the host may skip it only if no library asks for the name. */
static enum sidecar_status check_name(const struct sdc_loader *loader, const struct sdc_plan *plan,
	const struct sdc_load_step *step, struct sdc_report *report)
{
	bool aliased, agrees;
	void *named = sdc_alias_resolve(step->name, &aliased);
	enum sidecar_status status;

	if (!named)
		return SIDECAR_OK;
	agrees = named == sdc_loader_library(loader, step->index) ||
		strcmp(sdc_linker_name(named), step->path) == 0 ||
		sdc_library_has_bytes(named, step->path);
	if (!agrees && sdc_alias_may_yield(step, aliased)) {
		agrees = true;
		for (const struct sdc_load_step *other = plan->steps;
			agrees && other < plan->steps + plan->count; other++)
			agrees = other->kind == SDC_LOAD_ALIAS ||
				other->kind == SDC_LOAD_EXTERNAL || other->index == step->index ||
				!imports(other->path, "dlopen") ||
				!contains(other->path, step->name, strlen(step->name) + 1, true);
	}
	status = agrees ? SIDECAR_OK : sdc_refuse_other_copy(loader, step, named, report);
	sdc_linker_close(named);
	return status;
}

/* Whether @library, loaded from @loaded, would find other bytes under @file's name. */
static bool differs_beside(const struct sdc_package *package, const struct sdc_file *library,
	const char *loaded, const struct sdc_file *file)
{
	char other[SDC_PATH_MAX + 3 * SIDECAR_NAME_SIZE], ours[SDC_PATH_MAX], *end;

	sdc_parent_path(other, loaded);
	end = other + strlen(other);
	for (const char *at = library->name; (at = strchr(at, '/')); at++)
		end = stpcpy(end, "/..");
	stpcpy(stpcpy(end, "/"), file->name);
	sdc_package_path(package, file, ours);
	return sdc_os_access(other) == 0 && !sdc_files_are_equal(other, ours);
}

/* A library that is loaded already keeps the folder that it was first loaded from. */
static bool would_find_other_files(const struct sdc_loader *loader,
	const struct sdc_package *package, const struct sdc_load_step *step)
{
	const struct sdc_registry *registry = package->registry;
	const struct sdc_file *library = &registry->files[step->index];
	const char *loaded = sdc_linker_name(loader->libraries[step->index]);
	size_t searches = 0;

	if (strcmp(loaded, step->path) == 0 || !may_use_own_folder(step->path))
		return false;
	if (library->own && registry->file_count > 1 &&
		sdc_resident_is_other(loader->resident, loaded))
		return true;
	for (size_t i = 0; i < registry->file_count; i++) {
		const struct sdc_file *file = &registry->files[i];
		const char *name = sdc_base_name(file->name);

		/* Searching a large library takes long, so that comes last. */
		if (!sdc_loader_library(loader, i) &&
			differs_beside(package, library, loaded, file) &&
			((library->own && !file->library) || ++searches > MAX_SEARCHES ||
				contains(step->path, name, strlen(name) + 1, false)))
			return true;
	}
	return false;
}

/* The linker gives a library that has the same path or inode, whatever that path now leads to. */
static enum sidecar_status find_loaded(struct sdc_loader *loader, const struct sdc_package *package,
	const struct sdc_load_step *step, struct sdc_report *report)
{
	void *loaded = sdc_linker_open_loaded(step->path);
	enum sidecar_status status = SIDECAR_OK;

	if (loaded && !package->is_copy && !sdc_library_has_bytes(loaded, step->path))
		status = sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file,
			"an earlier file at %.400s is still loaded, and would be used in its "
			"place" SDC_FIX "restart the process",
			step->path);
	if (status == SIDECAR_OK)
		status = sdc_loader_share(loader, step, report);
	if (status == SIDECAR_OK && loaded && !sdc_loader_library(loader, step->index))
		return sdc_loader_set_library(loader, step->index, loaded)
			? SIDECAR_OK
			: sdc_fail_memory(report);
	sdc_linker_close(loaded);
	return status;
}

static int add_name(struct dl_phdr_info *library, size_t size, void *names)
{
	(void)size;
	sdc_text_append(names, library->dlpi_name, strlen(library->dlpi_name) + 1);
	return 0;
}

/* Every C++ library has some of the standard library's statics, which are meant to be shared. */
static bool is_unique(const struct sdc_symbol *symbol)
{
	return symbol && symbol->defined && symbol->binding == STB_GNU_UNIQUE &&
		!sdc_is_standard_cxx(symbol->name);
}

/*
 * The linker gives a process one copy of each GNU-unique symbol, such as a static variable in an
 * inline function, whatever library asks. Two packages that define the same one would share it.
 */
static enum sidecar_status check_unique(
	const struct sdc_load_step *step, const struct sdc_text *others, struct sdc_report *report)
{
	struct sdc_dynsym ours, theirs;
	int error = sdc_dynsym_read_path(step->path, &ours);
	enum sidecar_status status = SIDECAR_OK;
	size_t first = 0;

	while (first < ours.count && !is_unique(&ours.symbols[first]))
		first++;
	for (size_t at = 0; first < ours.count && !error && at < others->length;
		at += strlen(others->data + at) + 1) {
		error = sdc_files_are_equal(others->data + at, step->path)
			? ENOENT
			: sdc_dynsym_read_path(others->data + at, &theirs);
		for (size_t i = first; !error && status == SIDECAR_OK && i < ours.count; i++) {
			if (is_unique(&ours.symbols[i]) &&
				is_unique(sdc_dynsym_find(&theirs, ours.symbols[i].name)))
				status = sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file,
					"would share the variable %s with another package's "
					"library in this process" SDC_FIX
					"use one of them in a process, or build them with "
					"-fvisibility=hidden or -fno-gnu-unique",
					ours.symbols[i].name);
		}
		if (!error)
			sdc_dynsym_free(&theirs);
		error = error == ENOENT ? 0 : error;
	}
	sdc_dynsym_free(&ours);
	return error && error != EBADMSG
		? sdc_fail_errno(report, error, step->file, "read its symbols")
		: status;
}

/* Lists the loaded libraries of other packages, apart from those that this one shares. */
static void list_other_libraries(const struct sdc_loader *loader, struct sdc_text *others)
{
	struct sdc_text all = { 0 };

	sdc_linker_each(add_name, &all);
	others->failed = all.failed;
	for (size_t at = 0; at < all.length; at += strlen(all.data + at) + 1) {
		const char *name = all.data + at;
		bool other = sdc_resident_is_other(loader->resident, name);

		for (size_t i = 0; other && i < loader->handle_count; i++)
			other = strcmp(sdc_linker_name(loader->handles[i]), name) != 0;
		if (other)
			sdc_text_append(others, name, strlen(name) + 1);
	}
	sdc_text_free(&all);
}

static enum sidecar_status find_conflicts(
	struct sdc_loader *loader, const struct sdc_plan *plan, struct sdc_report *report)
{
	const struct sdc_load_step *const end = plan->steps + plan->count;
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_text others = { 0 };

	for (const struct sdc_load_step *step = plan->steps; status == SIDECAR_OK && step < end;
		step++) {
		if (step->kind != SDC_LOAD_EXTERNAL)
			status = step->kind == SDC_LOAD_LIBRARY
				? find_loaded(loader, plan->package, step, report)
				: check_name(loader, plan, step, report);
	}
	list_other_libraries(loader, &others);
	if (others.failed)
		status = sdc_fail_memory(report);
	for (const struct sdc_load_step *step = plan->steps; status == SIDECAR_OK && step < end;
		step++) {
		void *loaded = sdc_loader_library(loader, step->index);

		if (step->kind == SDC_LOAD_EXTERNAL || step->kind == SDC_LOAD_ALIAS)
			continue;
		if (!loaded && others.length > 0)
			status = check_unique(step, &others, report);
		else if (loaded && would_find_other_files(loader, plan->package, step))
			status = sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file,
				"is loaded already from %s, and would find other files beside it "
				"than this "
				"package's" SDC_FIX "use one of them in a process",
				sdc_linker_name(loaded));
	}
	sdc_text_free(&others);
	return status;
}

/* Loads the driver that the probe tested, unless the linker would find that one anyway. */
static enum sidecar_status load_driver(
	const struct sdc_plan *plan, const struct sdc_tested *tested, struct sdc_report *report)
{
	bool found_anyway = !plan->has_search_paths;
	struct sdc_load_error error;

	if (found_anyway && tested->driver_was_named &&
		sdc_search_is_common(SDC_DRIVER_SONAME, tested->driver, &found_anyway) != 0)
		return sdc_fail_memory(report);
	if (found_anyway || sdc_linker_open(tested->driver, RTLD_LAZY, &error))
		return SIDECAR_OK;
	if (error.shortage)
		return sdc_fail_errno(report, error.shortage, tested->driver, "load it");
	return sdc_fail(report, SIDECAR_DRIVER_FAILED, tested->driver,
		"loads in the probe but not in this process (%.400s)" SDC_FIX "restart the process",
		error.text);
}

enum sidecar_status sdc_host_prepare(struct sdc_loader *loader, const struct sdc_plan *plan,
	const struct sdc_tested *tested, const struct sdc_search_places *places,
	struct sdc_report *report)
{
	struct sdc_plan again = SDC_PLAN_INIT;
	enum sidecar_status status;

	loader->resident = sdc_resident_add(plan->package);
	status = loader->resident ? find_conflicts(loader, plan, report) : sdc_fail_memory(report);
	/* Another thread may have loaded clashing symbols while the probe ran. */
	if (status == SIDECAR_OK && sdc_linker_additions() != plan->additions)
		status = sdc_plan_make(&again, plan->package, places, report);
	sdc_plan_free(&again);
	return status == SIDECAR_OK && tested->driver ? load_driver(plan, tested, report) : status;
}

enum sidecar_status sdc_host_check_external(
	const struct sdc_load_step *step, const char *tested, struct sdc_report *report)
{
	void *named = sdc_is_c_library(step->name) ? NULL : sdc_alias_resolve(step->name, NULL);
	char path[SDC_PATH_MAX] = "an unknown place";
	const bool same =
		!named || (sdc_linker_path(named, path) && sdc_os_is_same_file(path, tested));

	sdc_linker_close(named);
	if (same)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file,
		"this process has already loaded another %s, from %s, which would be used in "
		"the place of the one that was tested" SDC_FIX "use one version of it in a process",
		step->name, path);
}
