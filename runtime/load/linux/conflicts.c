#include "runtime/load/linux/conflicts.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "registry/system.h"
#include "runtime/load/linux/alias.h"
#include "runtime/load/linux/instance.h"
#include "runtime/load/linux/lookups.h"
#include "runtime/load/linux/reuse.h"
#include "runtime/load/linux/unique.h"

/* After searching a library for this many file names, assume that it uses one of them. */
#define MAX_SEARCHES 16

static bool has_same_bytes(
	const struct sdc_directory *directory, const struct sdc_load_step *step, void *named)
{
	int fd;
	void *same = sdc_reuse_find(directory, step->file, step->name, &fd);

	sdc_os_close(&fd);
	sdc_linker_close(same);
	return same == named;
}

/* The probe had this alias, so the host may skip it only if no library asks for the name. */
static bool may_skip_alias(const struct sdc_registry *registry, const struct sdc_folder *folder,
	const struct sdc_load_step *step, bool to_alias)
{
	bool unused = step->kind == SDC_LOAD_ALIAS &&
		(step->rule == SDC_ALIAS_OPTIONAL ||
			(step->rule == SDC_ALIAS_PREFERRED && to_alias));

	for (size_t i = 0; unused && i < registry->file_count; i++) {
		if (registry->files[i].library && &registry->files[i] != step->file)
			unused = !sdc_may_open_by_name(folder->fds[i], step->name);
	}
	return unused;
}

enum sidecar_status sdc_conflicts_check_name(const struct sdc_directory *directory,
	const struct sdc_folder *folder, const struct sdc_load_step *step, void *handle,
	struct sdc_report *report)
{
	char path[SDC_PATH_MAX] = "an unknown place";
	bool aliased, agrees;
	void *named = sdc_alias_resolve(step->name, &aliased);

	agrees = !named || named == handle;
	if (!agrees)
		sdc_linker_path(named, path);
	if (!agrees && step->kind == SDC_LOAD_EXTERNAL)
		agrees = sdc_is_c_library(step->name) || !step->tested ||
			sdc_os_is_same_file(path, step->tested);
	else if (!agrees)
		agrees = has_same_bytes(directory, step, named) ||
			may_skip_alias(directory->registry, folder, step, aliased);
	sdc_linker_close(named);
	if (agrees)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file->name,
		"this process has already loaded another %s, from %s, which would be used in "
		"%s" SDC_FIX "use one version of it in a process",
		step->name, path,
		step->kind == SDC_LOAD_EXTERNAL ? "the place of the one that was tested"
						: "its place");
}

static bool is_ours(const struct sdc_registry *registry, const struct sdc_instance_entry *entry)
{
	for (size_t i = 0; i < registry->library_count; i++) {
		if (sdc_digest_equal(&entry->verity, &registry->libraries[i]->hashes.verity))
			return true;
	}
	return false;
}

static int find_unique_in(
	const struct sdc_instance_entry *entry, int library, char name[SIDECAR_NAME_SIZE])
{
	int fd, error = sdc_instance_entry_duplicate(entry, &fd);
	void *loaded = fd >= 0 ? sdc_linker_reopen(fd, NULL) : NULL;

	if (loaded)
		error = sdc_unique_find_shared(library, fd, name);
	sdc_linker_close(loaded);
	sdc_os_close(&fd);
	return error;
}

/*
 * The linker gives a process one copy of each GNU-unique symbol, such as a static variable in an
 * inline function, whatever library asks. Two packages that define the same one would share it.
 */
static enum sidecar_status check_unique(
	const struct sdc_copies *copies, const struct sdc_file *library, struct sdc_report *report)
{
	char name[SIDECAR_NAME_SIZE] = "";
	int error = 0;

	for (struct sdc_instance *each = NULL; (each = sdc_instance_next(each));) {
		for (size_t i = 0; i < each->count && each->entries[i].is_library; i++) {
			if (!error && !name[0] && !is_ours(copies->registry, &each->entries[i]))
				error = find_unique_in(
					&each->entries[i], copies->libraries[library->order], name);
		}
	}
	if (error)
		return sdc_fail_errno(report, error, library->name, "read its symbols");
	if (!name[0])
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, library->name,
		"would share the variable %s with another package's library in this process" SDC_FIX
		"use one of them in a process, or build them with -fvisibility=hidden or "
		"-fno-gnu-unique",
		name);
}

static bool is_from_other_package(const struct sdc_registry *registry, const char *path)
{
	const struct sdc_digest files = sdc_files_digest(registry);
	bool other = false;

	for (struct sdc_instance *each = NULL; (each = sdc_instance_next(each));)
		other |= each->folder->path[0] && sdc_path_is_within(path, each->folder->path) &&
			!sdc_digest_equal(&each->files, &files);
	return other;
}

/* Opens the file that @library, loaded from @path, would find as @file; or returns -1. */
static int open_beside(const struct sdc_file *library, const char *path,
	const struct sdc_file *file, struct sdc_file_info *status)
{
	char other[SDC_PATH_MAX + 3 * SIDECAR_NAME_SIZE];
	char *end;
	int fd = -1;

	sdc_parent_path(other, path);
	end = other + strlen(other);
	for (const char *at = library->name; (at = strchr(at, '/')); at++)
		end = stpcpy(end, "/..");
	stpcpy(stpcpy(end, "/"), file->name);
	sdc_os_open_regular(SDC_WORKING_FOLDER, other, &fd, status);
	return fd;
}

static bool differs_beside(const struct sdc_directory *directory, const struct sdc_file *library,
	const char *path, const struct sdc_file *file)
{
	struct sdc_report quiet = SDC_REPORT_INIT;
	struct sdc_file_info status;
	int fd = open_beside(library, path, file, &status);
	bool differs = fd >= 0 &&
		(status.size != file->size ||
			sdc_directory_check_descriptor(directory, file, fd, -1, &quiet) !=
				SIDECAR_OK);

	sdc_os_close(&fd);
	return differs;
}

/* A library that is loaded already keeps the folder that it was first loaded from. */
static bool would_find_other_files(const struct sdc_directory *directory,
	const struct sdc_copies *copies, const struct sdc_file *library, const char *path)
{
	const struct sdc_registry *registry = copies->registry;
	const int fd = copies->libraries[library->order];
	size_t searches = 0;

	/* Searching a large library takes long, so that comes last. */
	if (library->own && registry->file_count > 1 && is_from_other_package(registry, path))
		return sdc_may_use_own_folder(fd);
	for (const struct sdc_file *file = registry->files;
		file < registry->files + registry->file_count; file++) {
		if ((file->library && copies->loaded[file->order]) ||
			!differs_beside(directory, library, path, file))
			continue;
		if ((library->own && !file->library) || ++searches > MAX_SEARCHES ||
			sdc_may_refer_to(fd, sdc_base_name(file->name)))
			return sdc_may_use_own_folder(fd);
	}
	return false;
}

enum sidecar_status sdc_conflicts_check_library(const struct sdc_directory *directory,
	const struct sdc_copies *copies, const struct sdc_file *library, struct sdc_report *report)
{
	void *loaded = copies->loaded[library->order];

	if (!loaded)
		return check_unique(copies, library, report);
	if (!would_find_other_files(directory, copies, library, sdc_linker_name(loaded)))
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, library->name,
		"is loaded already from %s, and would find other files beside it than this "
		"package's" SDC_FIX "use one of them in a process",
		sdc_linker_name(loaded));
}
