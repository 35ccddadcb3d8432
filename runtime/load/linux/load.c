/* Takes one step of a plan. */
#include "runtime/load/linux/load.h"

#include <dlfcn.h>
#include <string.h>

#include "common/linker/linux/alias.h"

/* A file that was replaced after it was loaded shows as deleted, and so does not match. */
bool sdc_library_has_bytes(void *library, const char *path)
{
	char mapped[SDC_PATH_MAX];

	return sdc_linker_path(library, mapped) && sdc_files_are_equal(mapped, path);
}

enum sidecar_status sdc_refuse_other_copy(const struct sdc_loader *loader,
	const struct sdc_load_step *step, void *other, struct sdc_report *report)
{
	char path[SDC_PATH_MAX] = "an unknown place";

	sdc_linker_path(other, path);
	if (!loader->in_host)
		return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file,
			"%.400s was loaded first and would be used in its place" SDC_FIX
			"remove it from LD_PRELOAD, or do not bundle a library that the host's "
			"libraries need",
			path);
	return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, step->file,
		"this process has already loaded another %s, from %s, which would be used in "
		"its place" SDC_FIX "use one version of it in a process",
		step->name[0] ? step->name : sdc_base_name(step->file), path);
}

enum sidecar_status sdc_loader_share(
	struct sdc_loader *loader, const struct sdc_load_step *step, struct sdc_report *report)
{
	void *named =
		sdc_alias_resolve(step->name[0] ? step->name : sdc_base_name(step->file), NULL);
	enum sidecar_status status = SIDECAR_OK;

	if (named &&
		(strcmp(sdc_linker_name(named), step->path) == 0 ||
			sdc_library_has_bytes(named, step->path)))
		return sdc_loader_set_library(loader, step->index, named) ? SIDECAR_OK
									  : sdc_fail_memory(report);
	/* Without a SONAME, the alias's step decides whether the name matters. */
	if (named && step->name[0])
		status = sdc_refuse_other_copy(loader, step, named, report);
	sdc_linker_close(named);
	return status;
}

/* Makes the step's name lead to @library, or fails unless it need not. */
static enum sidecar_status give_name(struct sdc_loader *loader, const struct sdc_load_step *step,
	void *library, struct sdc_report *report)
{
	void *held = sdc_linker_open_loaded(step->name), *named = held;
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_load_error error;
	bool aliased = false;

	if (!held && !(held = sdc_alias_load(step->name, library, &error)))
		return sdc_load_refuse(loader, step, &error, report);
	/* Another thread may have been quicker to take the name. */
	if (named != library) {
		named = sdc_alias_resolve(step->name, &aliased);
		if (named && named != library && step->kind != SDC_LOAD_EXTERNAL &&
			!sdc_alias_may_yield(step, aliased) &&
			!sdc_library_has_bytes(named, step->path))
			status = sdc_refuse_other_copy(loader, step, named, report);
		sdc_linker_close(named);
	}
	/* An optional name may belong to another package, which must stay free to unload. */
	if (status == SIDECAR_OK && (named == library || step->rule == SDC_ALIAS_REQUIRED))
		return sdc_loader_keep(loader, held) ? SIDECAR_OK : sdc_fail_memory(report);
	sdc_linker_close(held);
	return status;
}

static enum sidecar_status load_library(
	struct sdc_loader *loader, const struct sdc_load_step *step, struct sdc_report *report)
{
	const enum sidecar_status status = sdc_loader_library(loader, step->index)
		? SIDECAR_OK
		: sdc_loader_share(loader, step, report);
	void *library = sdc_loader_library(loader, step->index);
	struct sdc_load_error error;

	if (status != SIDECAR_OK)
		return status;
	if (strstr(step->path, "${") || strstr(step->path, "$LIB") ||
		strstr(step->path, "$ORIGIN") || strstr(step->path, "$PLATFORM"))
		return sdc_fail(report, SIDECAR_IO_ERROR, step->path,
			"the dynamic linker would expand the $ in this path" SDC_FIX
			"rename that part of it");
	if (!library && !(library = sdc_linker_open(step->path, RTLD_NOW | RTLD_LOCAL, &error)))
		return sdc_load_refuse(loader, step, &error, report);
	if (!sdc_loader_library(loader, step->index) &&
		!sdc_loader_set_library(loader, step->index, library))
		return sdc_fail_memory(report);
	return step->name[0] ? give_name(loader, step, library, report) : SIDECAR_OK;
}

/* One that is loaded already is kept. None is unloaded, since it may have started threads. */
static enum sidecar_status load_external(struct sdc_loader *loader,
	const struct sdc_load_step *step, char loaded[SDC_PATH_MAX], struct sdc_report *report)
{
	void *named = sdc_alias_resolve(step->name, NULL);
	const char *path = named ? sdc_linker_name(named) : step->path[0] ? step->path : step->name;
	struct sdc_load_error error;
	void *library = sdc_linker_open(path,
		RTLD_LAZY | RTLD_NODELETE | (step->global ? RTLD_GLOBAL : RTLD_LOCAL), &error);
	const enum sidecar_status status = library ? give_name(loader, step, library, report)
						   : sdc_load_refuse(loader, step, &error, report);

	if (!library || loader->in_host || !sdc_linker_path(library, loaded))
		loaded[0] = '\0';
	sdc_linker_close(library);
	sdc_linker_close(named);
	return status;
}

enum sidecar_status sdc_loader_step(struct sdc_loader *loader, const struct sdc_load_step *step,
	char loaded[SDC_PATH_MAX], struct sdc_report *report)
{
	if (step->kind == SDC_LOAD_EXTERNAL)
		return load_external(loader, step, loaded, report);
	if (step->kind == SDC_LOAD_ALIAS)
		return give_name(loader, step, loader->libraries[step->index], report);
	return load_library(loader, step, report);
}
