/* Finds conflicts with what the host, or another package, has loaded. */
#include "verify/runtime/conflicts.h"

#include <string.h>

#include "common/dynsym.h"
#include "registry/system.h"
#include "verify/runtime/alias.h"
#include "verify/runtime/instance.h"
#include "verify/runtime/reuse.h"
#include "verify/runtime/unique.h"

static bool has_same_bytes(
	const struct sdc_directory *directory, const struct sdc_step *step, void *named)
{
	int fd;
	void *same = sdc_reuse_find(directory, step->file, step->name, &fd);

	sdc_close(&fd);
	sdc_linker_close(same);
	return same == named;
}

static bool may_yield(const struct sdc_step *step, bool to_alias)
{
	return step->kind == SDC_LOAD_ALIAS &&
		(step->rule == SDC_ALIAS_OPTIONAL ||
			(step->rule == SDC_ALIAS_PREFERRED && to_alias));
}

enum sidecar_status sdc_conflicts_check_name(const struct sdc_directory *directory,
	const struct sdc_step *step, void *handle, struct sdc_report *report)
{
	char path[PATH_MAX] = "an unknown place";
	bool aliased, agrees;
	void *named = sdc_alias_resolve(step->name, &aliased);

	agrees = !named || named == handle || may_yield(step, aliased);
	if (!agrees)
		sdc_linker_path(named, path);
	if (!agrees && step->kind == SDC_LOAD_OUTSIDE)
		agrees = sdc_is_c_library(step->name) || !step->tested ||
			sdc_is_same_file(path, step->tested);
	else if (!agrees)
		agrees = has_same_bytes(directory, step, named);
	sdc_linker_close(named);
	if (agrees)
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file->name,
		"this process has already loaded another %s, from %s, which would be used in %s; "
		"use one version of it in a process",
		step->name, path,
		step->kind == SDC_LOAD_OUTSIDE ? "the place of the one that was tested"
					       : "its place");
}

static bool is_ours(const struct sdc_registry *registry, const struct sdc_entry *entry)
{
	for (size_t i = 0; i < registry->library_count; i++) {
		if (sdc_digest_equal(&entry->verity, &registry->libraries[i]->hashes.verity))
			return true;
	}
	return false;
}

static int find_unique_in(const struct sdc_entry *entry, int library, char name[SIDECAR_NAME_SIZE])
{
	int fd, error = sdc_entry_duplicate(entry, &fd);
	void *loaded = fd >= 0 ? sdc_linker_reopen(fd, NULL) : NULL;

	if (loaded)
		error = sdc_unique_find_shared(library, fd, name);
	sdc_linker_close(loaded);
	sdc_close(&fd);
	return error;
}

/*
 * The linker gives a process one copy of each GNU-unique symbol, such as a static variable in an
 * inline function, whatever library asks. Two packages that define the same one would share it.
 */
static enum sidecar_status check_unique(const struct sdc_contents *contents,
	const struct sdc_file *library, struct sdc_report *report)
{
	char name[SIDECAR_NAME_SIZE] = "";
	int error = 0;

	for (struct sdc_instance *each = NULL; (each = sdc_instance_next(each));) {
		for (size_t i = 0; i < each->count && each->entries[i].is_library; i++) {
			if (!error && !name[0] && !is_ours(contents->registry, &each->entries[i]))
				error = find_unique_in(&each->entries[i],
					contents->libraries[library->order], name);
		}
	}
	if (error)
		return sdc_fail_errno(report, error, library->name, "read its symbols");
	if (!name[0])
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, library->name,
		"would share the variable %s with another package's library in this process; use "
		"one of them in a process, or build them with -fvisibility=hidden or "
		"-fno-gnu-unique",
		name);
}

static bool asks_for_its_folder(int fd)
{
	struct sdc_dynsym table;
	bool asks;

	sdc_dynsym_read(fd, &table);
	asks = sdc_dynsym_find(&table, "dladdr") || sdc_dynsym_find(&table, "dladdr1") ||
		sdc_dynsym_find(&table, "dlinfo");
	sdc_dynsym_free(&table);
	return asks;
}

/* A library that is loaded already keeps the folder that it was first loaded from. */
static enum sidecar_status check_folder(const struct sdc_contents *contents,
	const struct sdc_file *library, struct sdc_report *report)
{
	const char *name = sdc_linker_name(contents->loaded[library->order]);
	struct sdc_digest files;
	bool differs = false;

	if (!library->own || contents->registry->file_count == 1)
		return SIDECAR_OK;
	files = sdc_files_digest(contents->registry);
	for (struct sdc_instance *each = NULL; (each = sdc_instance_next(each));)
		differs |= each->folder->path[0] && sdc_path_is_within(name, each->folder->path) &&
			!sdc_digest_equal(&each->files, &files);
	if (!differs || !asks_for_its_folder(contents->libraries[library->order]))
		return SIDECAR_OK;
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, library->name,
		"is loaded already for a package with other files, and would find those beside it; "
		"use one of the packages in a process");
}

enum sidecar_status sdc_conflicts_check_library(const struct sdc_contents *contents,
	const struct sdc_file *library, struct sdc_report *report)
{
	return contents->loaded[library->order] ? check_folder(contents, library, report)
						: check_unique(contents, library, report);
}
