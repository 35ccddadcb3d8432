/*
 * The order in which the probe, and then the host, load a package.
 *
 * Everything that a library asks for is loaded before it, under the name that it asks for. The
 * dynamic linker is then left nothing to search for, so neither LD_LIBRARY_PATH nor the library's
 * own RUNPATH can slip other code in.
 */
#ifndef SDC_RUNTIME_LOAD_ORDER_H
#define SDC_RUNTIME_LOAD_ORDER_H

#include "runtime/sealed_copies.h"
#include "runtime/search.h"

enum sdc_step_kind { SDC_LOAD_LIBRARY, SDC_LOAD_ALIAS, SDC_LOAD_OUTSIDE };

/* What happens to an alias whose name leads to another library already. */
enum sdc_alias_rule {
	SDC_ALIAS_OPTIONAL, /* it is left out */
	SDC_ALIAS_PREFERRED, /* it is left out if that is another package's, and else refused */
	SDC_ALIAS_REQUIRED, /* it is refused */
};

struct sdc_step {
	enum sdc_step_kind kind;
	char *name; /* "" for a library without a SONAME */
	const struct sdc_file *file; /* the library; or the one that needs what is from outside */
	enum sdc_alias_rule rule;

	/* For a library from outside: */
	char *path; /* NULL: the probe searches the system's folders */
	char *tested; /* the file that the probe has loaded, once that is known */
	bool global; /* the host has it in its global scope */
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_plan {
	struct sdc_step *steps;
	size_t count;
	size_t climb; /* how many folders above the package its libraries' search paths reach */
	bool has_search_paths;
	char driver[SDC_PATH_MAX]; /* the driver that those paths lead to, or "" */
	unsigned cuda; /* the CUDA version that the driver must have, or 0 */
};

enum sidecar_status sdc_plan_make(const struct sdc_contents *contents,
	const struct sdc_outside *outside, struct sdc_plan *plan, struct sdc_report *report);

/* Has the probe load the system's library @name first, and globally. False without memory. */
bool sdc_plan_add_global(
	struct sdc_plan *plan, const struct sdc_file *user, const char *name, const char *path);

void sdc_plan_free(struct sdc_plan *plan);

#endif
