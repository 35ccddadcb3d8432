/*
 * Loads a verified package, first in the probe and then in the host. The rules for finding and
 * naming libraries differ between systems, so each system implements this header, load_order.h,
 * search.h and data_placement.h in its own folder, such as runtime/linux/.
 */
#ifndef SDC_RUNTIME_LOAD_LOAD_H
#define SDC_RUNTIME_LOAD_LOAD_H

#include "runtime/check/directory.h"
#include "runtime/load/linker.h"
#include "runtime/plan/plan.h"
#include "runtime/smoke/client.h"

/* Whether the system can keep an open file from changing, so that no library needs a copy. */
extern const bool sdc_loads_in_place;

/* The package's own probe, on a system where libsidecar has none built in. Otherwise NULL. */
const struct sdc_file *sdc_packaged_probe(const struct sdc_registry *registry);

static inline bool sdc_package_has_code(const struct sdc_registry *registry)
{
	return registry->library_count > 0 || sdc_packaged_probe(registry);
}

/* The folder that a package is loaded from. It leads only to verified bytes. */
struct sdc_folder;

/* What the probe and the host both load from, so that the host gets what was tested. */
struct sdc_load_setup {
	struct sdc_load_plan plan;
	struct sdc_folder *folder; /* NULL for a package with nothing to run */
	const char *probe; /* the path of the package's own probe, or NULL */
	struct sdc_folder *probe_folder; /* has a copy of that probe, if it cannot run in place */
	uint64_t additions; /* how many libraries the host had loaded when it was checked */
};

/*
 * Finds the package's libraries that this process has already loaded, byte for byte, and puts them
 * into @copies, so that they are neither copied nor loaded again.
 */
enum sidecar_status sdc_reuse_loaded(const struct sdc_directory *directory,
	struct sdc_copies *copies, struct sdc_report *report);

/*
 * Completes a @setup that has its plan: checks that no symbol of the host would replace one of the
 * package's, and makes the folder.
 */
enum sidecar_status sdc_load_setup_finish(struct sdc_load_setup *setup,
	const struct sdc_copies *copies, const struct sdc_search_places *places,
	struct sdc_report *report);

void sdc_load_setup_free(struct sdc_load_setup *setup);

/* Has the probe load the package, and records in the plan which external libraries it got. */
enum sidecar_status sdc_probe_load(struct sdc_probe_client *client, struct sdc_load_setup *setup,
	const struct sdc_search_places *places);

/* A package that is loaded in this process. Initialize it to { 0 }, and always unload it. */
struct sdc_loaded_package {
	struct sdc_instance *instance; /* NULL for a package without libraries */
	struct sdc_library *libraries; /* in the registry's load order */
	void **handles; /* one for each step of the plan; some are NULL */
	size_t count;
};

struct sdc_startup;

/*
 * Loads a package that has passed in the probe. A library whose exact bytes are already loaded is
 * shared. If a different library is loaded under a name that the package needs, nothing is loaded.
 */
enum sidecar_status sdc_package_load(
	struct sdc_loaded_package *loaded, struct sdc_startup *startup, struct sdc_report *report);

/* Gives the path of @file in the package's private folder. Returns false if there is none. */
bool sdc_package_file_path(const struct sdc_loaded_package *loaded, const struct sdc_file *file,
	char path[SDC_PATH_MAX]);

/* The path for sidecar_library_path(). */
const char *sdc_package_library_path(
	const struct sdc_loaded_package *loaded, const struct sdc_file *library);

void sdc_package_unload(struct sdc_loaded_package *loaded);

#endif
