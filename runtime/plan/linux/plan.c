/* Works out the load order from the verified libraries' dynamic sections. */
#include "runtime/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "binary/targets.h"
#include "common/file.h"
#include "registry/fields.h"
#include "registry/system.h"
#include "runtime/plan/needs.h"

#define MAX_DEPTH 32

/* Each alias uses a descriptor. */
#define MAX_OPTIONAL_ALIASES 32

struct library_node {
	struct sdc_dynamic dynamic;
	enum { WAITING, STARTED, PLANNED } state;
};

struct planner {
	const struct sdc_registry *registry;
	const struct sdc_search_places *places;
	struct sdc_load_plan *plan;
	struct sdc_report *report;
	enum sidecar_status status;
	struct library_node *nodes; /* one for each library */
	const char *chain[MAX_DEPTH]; /* the libraries that are being planned, outermost first */
	size_t depth, optional_aliases;
};

static struct sdc_load_step *add_step(struct planner *planner, enum sdc_load_step_kind kind,
	const struct sdc_file *file, const char *name, const char *path)
{
	struct sdc_load_step *step;

	if (planner->status != SIDECAR_OK)
		return NULL;
	step = sdc_load_plan_append(planner->plan, kind, file, name, path);
	if (!step)
		planner->status = sdc_fail_memory(planner->report);
	planner->plan->cuda = MAX(planner->plan->cuda, sdc_cuda_of_soname(name));
	return step;
}

static struct sdc_load_step *find_step(const struct sdc_load_plan *plan, const char *name)
{
	for (size_t i = 0; i < plan->count; i++) {
		if (plan->steps[i].name && strcmp(plan->steps[i].name, name) == 0)
			return &plan->steps[i];
	}
	return NULL;
}

static void add_alias(struct planner *planner, const struct sdc_file *library, const char *name,
	enum sdc_alias_rule rule)
{
	struct sdc_load_step *step = find_step(planner->plan, name);

	if (!step)
		step = add_step(planner, SDC_LOAD_ALIAS, library, name, NULL);
	if (step)
		step->rule = MAX(step->rule, rule);
}

static void add_aliases(struct planner *planner, const struct sdc_file *library)
{
	const struct sdc_registry *registry = planner->registry;
	const char *file_name = sdc_base_name(library->name);
	enum sdc_alias_rule rule = SDC_ALIAS_OPTIONAL;

	SDC_EACH_ROW (row, registry, SIDECAR_ROW_ALIAS) {
		if (strcmp(row->name, library->name) == 0)
			add_alias(planner, library, sdc_row_alias(row), SDC_ALIAS_REQUIRED);
	}
	/* Two packages may each have a backend.so, as long as nothing links to it. */
	if (!library->soname[0] && registry->library_count > 1)
		rule = library->own ? SDC_ALIAS_PREFERRED : SDC_ALIAS_REQUIRED;
	if (sdc_registry_library(registry, file_name) != library ||
		find_step(planner->plan, file_name))
		return;
	if (rule != SDC_ALIAS_OPTIONAL || planner->optional_aliases++ < MAX_OPTIONAL_ALIASES)
		add_alias(planner, library, file_name, rule);
}

static bool is_on_chain(const struct planner *planner, const char *name)
{
	for (size_t i = 0; i < planner->depth; i++) {
		if (strcmp(planner->chain[i], name) == 0)
			return true;
	}
	return false;
}

static bool plan_dependency(struct planner *planner, const struct sdc_file *user,
	const struct sdc_requester *requester, const char *name);

/*
 * Plans an external library after its own dependencies. They are listed one by one, because the
 * probe has neither the host's search path nor the host's loaded libraries.
 */
static bool plan_external(struct planner *planner, const struct sdc_file *user,
	const struct sdc_requester *requester, const char *name)
{
	struct sdc_dynamic dynamic;
	char path[SDC_PATH_MAX], origin[SDC_PATH_MAX];
	const struct sdc_requester own = { requester, &dynamic, origin, false };
	bool met = true;

	if (requester->in_package)
		planner->status =
			sdc_external_name_check(planner->registry, user, name, planner->report);
	/* The probe has its own C library, and a second one must not be loaded beside it. */
	if (sdc_is_c_library(name) || !sdc_search(planner->places, requester, name, path)) {
		if (requester->in_package)
			add_step(planner, SDC_LOAD_EXTERNAL, user, name, NULL);
		return true;
	}
	/* If it cannot be read, loading it will say why. */
	if (sdc_dynamic_read_path(path, &dynamic) == ENOMEM)
		planner->status = sdc_fail_memory(planner->report);
	sdc_parent_path(origin, path);
	planner->chain[planner->depth++] = name;
	for (size_t i = 0; met && i < dynamic.need_count; i++)
		met = plan_dependency(planner, user, &own, dynamic.needs[i]);
	planner->depth--;
	sdc_dynamic_free(&dynamic);
	if (met)
		add_step(planner, SDC_LOAD_EXTERNAL, user, name, path);
	return met;
}

static struct sdc_requester requester_for(
	const struct planner *planner, const struct sdc_file *library, char origin[SDC_PATH_MAX])
{
	const char *package = planner->places->package;
	struct sdc_report quiet = SDC_REPORT_INIT;
	char path[SDC_PATH_MAX];
	bool placed = package && sdc_join_path(path, package, library->name, &quiet) == SIDECAR_OK;

	if (placed)
		sdc_parent_path(origin, path);
	return (struct sdc_requester){ NULL, &planner->nodes[library->order].dynamic,
		placed ? origin : NULL, true };
}

/* Plans the SIDECAR_NEEDS libraries. One that nothing links to is opened by the backend later. */
static void plan_declared(struct planner *planner, const struct sdc_file *library)
{
	char origin[SDC_PATH_MAX];
	const struct sdc_requester requester = requester_for(planner, library, origin);

	SDC_EACH_ROW (row, planner->registry, SIDECAR_ROW_NEEDS) {
		const struct sdc_file *own = sdc_registry_library(planner->registry, row->name);

		if (!own || planner->nodes[own->order].state == PLANNED)
			plan_dependency(planner, library, &requester, row->name);
	}
}

static void add_library(struct planner *planner, const struct sdc_file *library)
{
	struct library_node *node = &planner->nodes[library->order];
	struct sdc_load_plan *plan = planner->plan;
	char origin[SDC_PATH_MAX];
	const struct sdc_requester requester = requester_for(planner, library, origin);

	node->state = STARTED;
	for (size_t i = 0; planner->status == SIDECAR_OK && i < node->dynamic.need_count; i++) {
		const char *need = node->dynamic.needs[i];

		if (strcmp(need, library->soname) != 0 &&
			!plan_dependency(planner, library, &requester, need))
			planner->status =
				sdc_fail(planner->report, SIDECAR_CONTRACT_VIOLATED, library->name,
					"needs %s, which in turn needs it, so that neither can be "
					"loaded first" SDC_FIX "link one of them without the other",
					need);
	}
	if (library->own)
		plan_declared(planner, library);
	add_step(planner, SDC_LOAD_LIBRARY, library, library->soname, NULL);
	add_aliases(planner, library);
	node->state = PLANNED;

	plan->levels_up = MAX(plan->levels_up, sdc_search_levels_up(&node->dynamic));
	if (!node->dynamic.runpath && !node->dynamic.rpath)
		return;
	plan->has_search_paths = true;
	if (!plan->driver[0] &&
		!sdc_search(planner->places, &requester, SDC_DRIVER_SONAME, plan->driver))
		plan->driver[0] = '\0';
}

/* Plans the dependency @name. Returns false if it is part of a cycle within the package. */
static bool plan_dependency(struct planner *planner, const struct sdc_file *user,
	const struct sdc_requester *requester, const char *name)
{
	const struct sdc_file *library = sdc_registry_library(planner->registry, name);
	const struct library_node *node = library ? &planner->nodes[library->order] : NULL;

	if (planner->status != SIDECAR_OK || (!node && find_step(planner->plan, name)) ||
		(!node && is_on_chain(planner, name)))
		return true;
	if (planner->depth == MAX_DEPTH) {
		planner->status = sdc_fail(planner->report, SIDECAR_LIMIT_EXCEEDED, user->name,
			"needs %s through a chain of more than %d libraries" SDC_FIX
			"link fewer of them",
			name, MAX_DEPTH);
		return true;
	}
	if (!node)
		return plan_external(planner, user, requester, name);
	if (node->state == WAITING) {
		planner->chain[planner->depth++] = name;
		add_library(planner, library);
		planner->depth--;
	}
	if (node->state == PLANNED)
		add_alias(planner, library, name, SDC_ALIAS_REQUIRED);
	return node->state == PLANNED;
}

enum sidecar_status sdc_load_plan_make(const struct sdc_copies *copies,
	const struct sdc_search_places *places, struct sdc_load_plan *plan,
	struct sdc_report *report)
{
	const struct sdc_registry *registry = copies->registry;
	const size_t count = registry->library_count;
	struct planner planner = { registry, places, plan, report,
		.nodes = calloc(count + 1, sizeof(struct library_node)) };

	if (!planner.nodes)
		return sdc_fail_memory(report);
	plan->cuda = SDC_CUDA(sdc_cuda_major_of_variant(registry->variant), 0);
	for (size_t i = 0; i < count; i++)
		planner.status = sdc_worse(planner.status,
			sdc_library_check(registry, registry->libraries[i], copies->libraries[i],
				&planner.nodes[i].dynamic, report));
	for (size_t i = 0; planner.status == SIDECAR_OK && i < count; i++) {
		if (planner.nodes[i].state == WAITING)
			add_library(&planner, registry->libraries[i]);
	}
	/* The declared libraries that remain are in the package, or depend on one that is. */
	if (count > 0)
		plan_declared(&planner, registry->libraries[count - 1]);
	for (size_t i = 0; i < count; i++)
		sdc_dynamic_free(&planner.nodes[i].dynamic);
	free(planner.nodes);
	return planner.status;
}

bool sdc_load_plan_add_global(
	struct sdc_load_plan *plan, const struct sdc_file *user, const char *name, const char *path)
{
	struct sdc_load_step *step = find_step(plan, name), first;

	if (!step)
		step = sdc_load_plan_append(
			plan, SDC_LOAD_EXTERNAL, user, name, sdc_is_c_library(name) ? NULL : path);
	if (!step || step->kind != SDC_LOAD_EXTERNAL)
		return step;
	first = *step;
	first.global = true;
	memmove(plan->steps + 1, plan->steps, (size_t)(step - plan->steps) * sizeof(*step));
	plan->steps[0] = first;
	return true;
}
