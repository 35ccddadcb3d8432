/* Works out the order of loading, from the verified bytes. */
#include "runtime/load_order.h"

#include <stdlib.h>
#include <string.h>

#include "binary/targets.h"
#include "common/file.h"
#include "registry/fields.h"
#include "registry/system.h"
#include "runtime/needs.h"

#define MAX_DEPTH 32

/* Each takes a descriptor. */
#define MOST_OPTIONAL_ALIASES 32

struct node {
	struct sdc_dynamic dynamic;
	enum { WAITING, STARTED, PLANNED } state;
};

struct planner {
	const struct sdc_registry *registry;
	const struct sdc_outside *outside;
	struct sdc_plan *plan;
	struct sdc_report *report;
	enum sidecar_status status;
	struct node *nodes; /* one for each library */
	const char *chain[MAX_DEPTH]; /* the names whose needs are being met */
	size_t depth, optional_aliases;
};

/* Returns NULL without memory. */
static struct sdc_step *append(struct sdc_plan *plan, enum sdc_step_kind kind,
	const struct sdc_file *file, const char *name, const char *path)
{
	struct sdc_step *steps = sdc_grow(plan->steps, plan->count, sizeof(*steps)), *step;

	if (!steps)
		return NULL;
	plan->steps = steps;
	step = &steps[plan->count++];
	*step = (struct sdc_step){ kind, strdup(name), file, .path = path ? strdup(path) : NULL };
	return step->name && (step->path || !path) ? step : NULL;
}

static struct sdc_step *add_step(struct planner *planner, enum sdc_step_kind kind,
	const struct sdc_file *file, const char *name, const char *path)
{
	struct sdc_step *step;

	if (planner->status != SIDECAR_OK)
		return NULL;
	step = append(planner->plan, kind, file, name, path);
	if (!step)
		planner->status = sdc_fail_memory(planner->report);
	planner->plan->cuda = MAX(planner->plan->cuda, sdc_cuda_of_soname(name));
	return step;
}

static struct sdc_step *step_called(const struct sdc_plan *plan, const char *name)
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
	struct sdc_step *step = step_called(planner->plan, name);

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
		step_called(planner->plan, file_name))
		return;
	if (rule != SDC_ALIAS_OPTIONAL || planner->optional_aliases++ < MOST_OPTIONAL_ALIASES)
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

static bool supply(struct planner *planner, const struct sdc_file *user,
	const struct sdc_requester *requester, const char *name);

/*
 * Plans a library from outside after its own needs, since the probe has neither the host's search
 * path nor its loaded libraries.
 */
static bool supply_from_outside(struct planner *planner, const struct sdc_file *user,
	const struct sdc_requester *requester, const char *name)
{
	struct sdc_dynamic dynamic;
	char path[SDC_PATH_MAX], origin[SDC_PATH_MAX];
	const struct sdc_requester own = { requester, &dynamic, origin, false };
	bool met = true;

	if (requester->in_package)
		planner->status =
			sdc_outside_name_check(planner->registry, user, name, planner->report);
	/* The probe has its own C library, and a second one must not be loaded beside it. */
	if (sdc_is_c_library(name) || !sdc_search(planner->outside, requester, name, path)) {
		if (requester->in_package)
			add_step(planner, SDC_LOAD_OUTSIDE, user, name, NULL);
		return true;
	}
	/* If it cannot be read, loading it will say why. */
	if (sdc_dynamic_read_path(path, &dynamic) == ENOMEM)
		planner->status = sdc_fail_memory(planner->report);
	sdc_parent_path(origin, path);
	planner->chain[planner->depth++] = name;
	for (size_t i = 0; met && i < dynamic.need_count; i++)
		met = supply(planner, user, &own, dynamic.needs[i]);
	planner->depth--;
	sdc_dynamic_free(&dynamic);
	if (met)
		add_step(planner, SDC_LOAD_OUTSIDE, user, name, path);
	return met;
}

static struct sdc_requester requester_for(
	const struct planner *planner, const struct sdc_file *library, char origin[SDC_PATH_MAX])
{
	const char *package = planner->outside->package;
	struct sdc_report quiet = SDC_REPORT_INIT;
	char path[SDC_PATH_MAX];
	bool placed = package && sdc_join_path(path, package, library->name, &quiet) == SIDECAR_OK;

	if (placed)
		sdc_parent_path(origin, path);
	return (struct sdc_requester){ NULL, &planner->nodes[library->order].dynamic,
		placed ? origin : NULL, true };
}

/* A declared library that nothing links to is one that the backend opens later. */
static void supply_declared(struct planner *planner, const struct sdc_file *library)
{
	char origin[SDC_PATH_MAX];
	const struct sdc_requester requester = requester_for(planner, library, origin);

	SDC_EACH_ROW (row, planner->registry, SIDECAR_ROW_NEEDS) {
		const struct sdc_file *own = sdc_registry_library(planner->registry, row->name);

		if (!own || planner->nodes[own->order].state == PLANNED)
			supply(planner, library, &requester, row->name);
	}
}

static void add_library(struct planner *planner, const struct sdc_file *library)
{
	struct node *node = &planner->nodes[library->order];
	struct sdc_plan *plan = planner->plan;
	char origin[SDC_PATH_MAX];
	const struct sdc_requester requester = requester_for(planner, library, origin);

	node->state = STARTED;
	for (size_t i = 0; planner->status == SIDECAR_OK && i < node->dynamic.need_count; i++) {
		const char *need = node->dynamic.needs[i];

		if (strcmp(need, library->soname) != 0 &&
			!supply(planner, library, &requester, need))
			planner->status =
				sdc_fail(planner->report, SIDECAR_CONTRACT_VIOLATED, library->name,
					"needs %s, which in turn needs it, so that neither can be "
					"loaded first" SDC_FIX "link one of them without the other",
					need);
	}
	if (library->own)
		supply_declared(planner, library);
	add_step(planner, SDC_LOAD_LIBRARY, library, library->soname, NULL);
	add_aliases(planner, library);
	node->state = PLANNED;

	plan->climb = MAX(plan->climb, sdc_search_climb(&node->dynamic));
	if (!node->dynamic.runpath && !node->dynamic.rpath)
		return;
	plan->has_search_paths = true;
	if (!plan->driver[0] &&
		!sdc_search(planner->outside, &requester, SDC_DRIVER_SONAME, plan->driver))
		plan->driver[0] = '\0';
}

/* Returns false if @name needs a library of the package that is still waiting for it. */
static bool supply(struct planner *planner, const struct sdc_file *user,
	const struct sdc_requester *requester, const char *name)
{
	const struct sdc_file *library = sdc_registry_library(planner->registry, name);
	const struct node *node = library ? &planner->nodes[library->order] : NULL;

	if (planner->status != SIDECAR_OK || (!node && step_called(planner->plan, name)) ||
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
		return supply_from_outside(planner, user, requester, name);
	if (node->state == WAITING) {
		planner->chain[planner->depth++] = name;
		add_library(planner, library);
		planner->depth--;
	}
	if (node->state == PLANNED)
		add_alias(planner, library, name, SDC_ALIAS_REQUIRED);
	return node->state == PLANNED;
}

enum sidecar_status sdc_plan_make(const struct sdc_contents *contents,
	const struct sdc_outside *outside, struct sdc_plan *plan, struct sdc_report *report)
{
	const struct sdc_registry *registry = contents->registry;
	const size_t count = registry->library_count;
	struct planner planner = { registry, outside, plan, report,
		.nodes = calloc(count + 1, sizeof(struct node)) };

	if (!planner.nodes)
		return sdc_fail_memory(report);
	plan->cuda = SDC_CUDA(sdc_cuda_major_of_variant(registry->variant), 0);
	for (size_t i = 0; i < count; i++)
		planner.status = sdc_worse(planner.status,
			sdc_library_check(registry, registry->libraries[i], contents->libraries[i],
				&planner.nodes[i].dynamic, report));
	for (size_t i = 0; planner.status == SIDECAR_OK && i < count; i++) {
		if (planner.nodes[i].state == WAITING)
			add_library(&planner, registry->libraries[i]);
	}
	/* What is left of these needs, or is, a library of the package. */
	if (count > 0)
		supply_declared(&planner, registry->libraries[count - 1]);
	for (size_t i = 0; i < count; i++)
		sdc_dynamic_free(&planner.nodes[i].dynamic);
	free(planner.nodes);
	return planner.status;
}

bool sdc_plan_add_global(
	struct sdc_plan *plan, const struct sdc_file *user, const char *name, const char *path)
{
	struct sdc_step *step = step_called(plan, name), first;

	if (!step)
		step = append(
			plan, SDC_LOAD_OUTSIDE, user, name, sdc_is_c_library(name) ? NULL : path);
	if (!step || step->kind != SDC_LOAD_OUTSIDE)
		return step;
	first = *step;
	first.global = true;
	memmove(plan->steps + 1, plan->steps, (size_t)(step - plan->steps) * sizeof(*step));
	plan->steps[0] = first;
	return true;
}

void sdc_plan_free(struct sdc_plan *plan)
{
	for (size_t i = 0; i < plan->count; i++) {
		free(plan->steps[i].name);
		free(plan->steps[i].path);
		free(plan->steps[i].tested);
	}
	free(plan->steps);
	*plan = (struct sdc_plan){ 0 };
}
