/*
 * The order in which the probe, and then the host, load a package.
 *
 * Each dependency is loaded before the library that needs it, under the exact name that the library
 * asks for. The dynamic linker then has nothing to search for, so neither LD_LIBRARY_PATH nor a
 * RUNPATH can bring in other code.
 *
 * An external library is one from outside the package. An alias is a second name for a library.
 */
#ifndef SDC_RUNTIME_PLAN_PLAN_H
#define SDC_RUNTIME_PLAN_PLAN_H

#include "runtime/check/sealed_copies.h"
#include "runtime/plan/search.h"

enum sdc_load_step_kind { SDC_LOAD_LIBRARY, SDC_LOAD_ALIAS, SDC_LOAD_EXTERNAL };

/* What to do if an alias's name already belongs to another library. */
enum sdc_alias_rule {
	SDC_ALIAS_OPTIONAL, /* skip the alias */
	SDC_ALIAS_PREFERRED, /* skip it if that is another package's; otherwise fail */
	SDC_ALIAS_REQUIRED, /* fail */
};

struct sdc_load_step {
	enum sdc_load_step_kind kind;
	char *name; /* "" for a library without a SONAME */
	const struct sdc_file *file; /* the library; for an external one, its user */
	enum sdc_alias_rule rule; /* on Windows, also for the name of a library itself */

	/* For an external library: */
	char *path; /* NULL: the probe searches the system's folders */
	char *tested; /* the file that the probe loaded, once it has */
	bool global; /* the host has it in its global scope */
};

/* Initialize it to { 0 }, and always free it. */
struct sdc_load_plan {
	struct sdc_load_step *steps;
	size_t count;
	size_t levels_up; /* how many folders above the package its RUNPATHs reach */
	bool has_search_paths;
	char driver[SDC_PATH_MAX]; /* the driver that those RUNPATHs lead to, or "" */
	unsigned cuda; /* the CUDA version that the driver must have, or 0 */
};

enum sidecar_status sdc_load_plan_make(const struct sdc_copies *copies,
	const struct sdc_search_places *places, struct sdc_load_plan *plan,
	struct sdc_report *report);

/* @path may be NULL. Returns NULL without memory. */
struct sdc_load_step *sdc_load_plan_append(struct sdc_load_plan *plan, enum sdc_load_step_kind kind,
	const struct sdc_file *file, const char *name, const char *path);

/*
 * Makes the probe load the system library @name first, with global symbols. Returns false if memory
 * runs out.
 */
bool sdc_load_plan_add_global(struct sdc_load_plan *plan, const struct sdc_file *user,
	const char *name, const char *path);

void sdc_load_plan_free(struct sdc_load_plan *plan);

#endif
