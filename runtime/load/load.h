/* The last stage of an open: from the plan to handles. The probe and the host both run it. */
#ifndef SDC_RUNTIME_LOAD_LOAD_H
#define SDC_RUNTIME_LOAD_LOAD_H

#include "common/linker/linker.h"
#include "runtime/plan/plan.h"

/* What a process has loaded. Initialize it to { 0 }. */
struct sdc_loader {
	bool in_host;
	void **libraries; /* by the index of their files; NULL for the others */
	size_t library_count;
	void **handles; /* all that must be closed */
	size_t handle_count;
	struct sdc_library *searched; /* the libraries that symbols are looked up in, in order */
	size_t searched_count;
	struct sdc_resident *resident; /* in the host on Linux */
};

/* Takes one step in this process. For an external library, @loaded gets its path, or "". */
enum sidecar_status sdc_loader_step(struct sdc_loader *loader, const struct sdc_load_step *step,
	char loaded[SDC_PATH_MAX], struct sdc_report *report);

/* Has sdc_loader_symbol() search the library with this @index. False without memory. */
bool sdc_loader_search(struct sdc_loader *loader, size_t index);
void *sdc_loader_symbol(const struct sdc_loader *loader, const char *name);

/* Has a process take the steps of a plan. */
struct sdc_load_walk {
	const struct sdc_plan *plan;
	char **tested; /* for each step: the external library that passed; set if NULL */
	bool has_host_symbols;
	enum sidecar_status (*step)(void *context, const struct sdc_load_step *step,
		char loaded[SDC_PATH_MAX], struct sdc_report *report);
	void *context;
};

enum sidecar_status sdc_load_walk(const struct sdc_load_walk *walk, struct sdc_report *report);

/* What the smoke test's stage has found that the host must get too. */
struct sdc_tested {
	char *const *libraries; /* as sdc_load_walk.tested */
	const char *driver; /* or NULL */
	bool driver_was_named; /* the probe was told its path */
};

/*
 * Loads a package that has passed in the probe. A library whose exact bytes are already loaded is
 * shared. If a different one is loaded under a name that the package needs, nothing is loaded.
 */
enum sidecar_status sdc_load_in_host(struct sdc_loader *loader, const struct sdc_plan *plan,
	const struct sdc_tested *tested, const struct sdc_search_places *places,
	struct sdc_report *report);

/* If a library stays loaded, this takes the package's @lock over. */
void sdc_unload(struct sdc_loader *loader, struct sdc_use_lock *lock);

/* For the files of this folder. Each takes @handle over, and returns false without memory. */
bool sdc_loader_keep(struct sdc_loader *loader, void *handle);
bool sdc_loader_set_library(struct sdc_loader *loader, size_t index, void *handle);

static inline void *sdc_loader_library(const struct sdc_loader *loader, size_t index)
{
	return index < loader->library_count ? loader->libraries[index] : NULL;
}

/* Each system implements sdc_loader_step() and these. */

/* Finds every conflict before any of the package's constructors runs, and loads the driver. */
enum sidecar_status sdc_host_prepare(struct sdc_loader *loader, const struct sdc_plan *plan,
	const struct sdc_tested *tested, const struct sdc_search_places *places,
	struct sdc_report *report);

/* Fails if another file than @tested is loaded under the name of an external library's @step. */
enum sidecar_status sdc_host_check_external(
	const struct sdc_load_step *step, const char *tested, struct sdc_report *report);

/* Call it once the handles are closed. */
void sdc_host_finish(struct sdc_loader *loader, struct sdc_use_lock *lock);

#endif
