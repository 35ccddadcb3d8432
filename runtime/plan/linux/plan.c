/* Makes the plan from the verified libraries' dynamic sections. */
#include "runtime/plan/plan.h"

#include <stdlib.h>
#include <string.h>

#include "common/linker/linux/linker.h"
#include "registry/system.h"
#include "runtime/plan/linux/sharing.h"
#include "runtime/plan/needs.h"
#include "runtime/plan/order.h"

struct planner {
	struct sdc_plan *plan;
	struct sdc_link_map map; /* its status is the planner's */
	struct sdc_order order;
	const struct sidecar_record **rows; /* those of SIDECAR_NEEDS, and then of SIDECAR_ALIAS */
	size_t declared_count, row_count;
};

const struct sdc_file *sdc_packaged_probe(const struct sdc_registry *registry)
{
	(void)registry;
	return NULL;
}

/* The probe has its own C library. If a file cannot be read, loading it will say why. */
static void find_external(
	struct sdc_link_map *map, const struct sdc_requester *requester, struct sdc_linked *library)
{
	char path[SDC_PATH_MAX];

	if (sdc_is_c_library(library->name) ||
		!sdc_link_map_search(map, requester, library->name, path))
		return;
	library->path = strdup(path);
	if (!library->path)
		map->status = sdc_fail_memory(map->report);
	else if (sdc_linked_read(map, library, path, false))
		library->origin = SDC_LINKED_SUPPLIED;
}

static void read_library(struct planner *planner, const struct sdc_file *library)
{
	struct sdc_link_map *map = &planner->map;
	struct sdc_dynamic dynamic = { 0 };
	int fd = -1;
	enum sidecar_status status =
		sdc_folder_open_file(&planner->plan->package->folder, library, &fd, map->report);

	if (status == SIDECAR_OK)
		status = sdc_library_check(map->registry, library, fd, &dynamic, map->report);
	map->status = sdc_worse(map->status, status);
	sdc_link_map_add(map, library, fd);
	sdc_dynamic_free(&dynamic);
	sdc_os_close(&fd);
}

/* The package's library with this @index in the map, or NULL for an external one. */
static const struct sdc_file *file_at(const struct planner *planner, size_t index)
{
	return index < planner->map.registry->library_count
		? planner->map.registry->libraries[index]
		: NULL;
}

/* A declared library that nothing links to is opened by the backend later. */
static bool get_need(void *context, size_t index, size_t number, struct sdc_need *need)
{
	struct planner *planner = context;
	const struct sdc_linked *library = planner->map.libraries[index], *needed;
	const struct sdc_file *file = file_at(planner, index);
	const size_t linked = library->dynamic.need_count;

	if (number >= linked + (file && file->own ? planner->declared_count : 0))
		return false;
	needed = number < linked
		? library->needs[number]
		: sdc_link_map_get(&planner->map, planner->rows[number - linked]->name);
	*need = (struct sdc_need){ needed ? needed->index : SDC_NO_LIBRARY, number >= linked };
	/* External libraries may need each other, since the linker can find those by itself. */
	if (needed &&
		(file_at(planner, needed->index)
				? need->optional
				: !file && planner->order.states[needed->index] == SDC_VISITING))
		need->library = SDC_NO_LIBRARY;
	return true;
}

static void add_step(struct planner *planner, enum sdc_load_step_kind kind,
	const struct sdc_linked *library, const char *name, enum sdc_alias_rule rule)
{
	const struct sdc_file *file = file_at(planner, library->index);
	struct sdc_load_step *step;
	char path[SDC_PATH_MAX];

	if (planner->map.status != SIDECAR_OK)
		return;
	if (file)
		sdc_package_path(planner->plan->package, file, path);
	step = sdc_plan_append(planner->plan, kind, file ? file : library->user, name,
		file ? path : library->path);
	if (!step) {
		planner->map.status = sdc_fail_memory(planner->map.report);
		return;
	}
	step->rule = rule;
	step->global = library->global;
}

/* Makes sure that @name leads to @library, if that is the package's. */
static void add_alias(struct planner *planner, const struct sdc_linked *library, const char *name,
	enum sdc_alias_rule rule)
{
	const struct sdc_file *file = library ? file_at(planner, library->index) : NULL;

	if (file && !file->plugin && strcmp(name, file->soname) != 0 &&
		planner->order.states[library->index] == SDC_PLACED)
		add_step(planner, SDC_LOAD_ALIAS, library, name, rule);
}

static void add_own_library(
	struct planner *planner, const struct sdc_linked *library, const struct sdc_file *file)
{
	const struct sdc_registry *registry = planner->map.registry;
	const char *file_name = sdc_base_name(file->name);
	enum sdc_alias_rule rule = SDC_ALIAS_OPTIONAL;
	struct sdc_plan *plan = planner->plan;

	add_step(planner, file->plugin ? SDC_LOAD_PLUGIN : SDC_LOAD_LIBRARY, library, file->soname,
		SDC_ALIAS_REQUIRED);
	for (size_t i = planner->declared_count; i < planner->row_count; i++) {
		if (strcmp(planner->rows[i]->name, file->name) == 0)
			add_alias(planner, library, sdc_row_alias(planner->rows[i]),
				SDC_ALIAS_REQUIRED);
	}
	/* Two packages may each have a backend.so, as long as nothing links to it. */
	if (!file->soname[0] && registry->library_count > 1)
		rule = file->own ? SDC_ALIAS_PREFERRED : SDC_ALIAS_REQUIRED;
	if (sdc_registry_library(registry, file_name) == file)
		add_alias(planner, library, file_name, rule);
	if (!library->dynamic.runpath && !library->dynamic.rpath)
		return;
	plan->has_search_paths = true;
	if (registry->gpu == SDC_GPU_CUDA && !plan->driver[0] &&
		!sdc_search(
			planner->map.places, &library->requester, SDC_DRIVER_SONAME, plan->driver))
		plan->driver[0] = '\0';
}

/* External libraries get a step each, as the probe does not have the host's search path. */
static void place(void *context, size_t index)
{
	struct planner *planner = context;
	struct sdc_link_map *map = &planner->map;
	const struct sdc_linked *library = map->libraries[index];

	for (size_t i = 0; i < library->dynamic.need_count; i++) {
		if (library->needs[i] != library)
			add_alias(planner, library->needs[i], library->dynamic.needs[i],
				SDC_ALIAS_REQUIRED);
	}
	if (file_at(planner, index)) {
		add_own_library(planner, library, file_at(planner, index));
		return;
	}
	if (library->direct && map->status == SIDECAR_OK)
		map->status = sdc_external_name_check(
			map->registry, library->user, library->name, map->report);
	if (library->direct || library->first || library->path)
		add_step(planner, SDC_LOAD_EXTERNAL, library, library->name, SDC_ALIAS_REQUIRED);
}

static void add_rows(struct planner *planner, enum sidecar_row kind)
{
	SDC_EACH_ROW (row, planner->map.registry, kind)
		planner->rows[planner->row_count++] = row;
}

static void put_in_order(struct planner *planner)
{
	struct sdc_link_map *map = &planner->map;
	struct sdc_order *order = &planner->order;

	add_rows(planner, SIDECAR_ROW_NEEDS);
	planner->declared_count = planner->row_count;
	add_rows(planner, SIDECAR_ROW_ALIAS);
	for (size_t i = 0; i < map->count; i++) {
		if (map->libraries[i]->first)
			sdc_order_add(order, i);
	}
	/* The declared libraries that remain after the package's depend on one of those. */
	for (size_t i = 0; map->status == SIDECAR_OK && i < map->count; i++) {
		if ((file_at(planner, i) || map->libraries[i]->direct) && !sdc_order_add(order, i))
			map->status = sdc_fail(map->report, SIDECAR_CONTRACT_VIOLATED,
				map->libraries[order->user]->name,
				"needs %s, which in turn needs it, so that neither can be loaded "
				"first" SDC_FIX "link one of them without the other",
				map->libraries[order->needed]->name);
	}
	for (size_t i = 0; i < planner->declared_count; i++)
		add_alias(planner, sdc_link_map_get(map, planner->rows[i]->name),
			planner->rows[i]->name, SDC_ALIAS_REQUIRED);
}

enum sidecar_status sdc_plan_make(struct sdc_plan *plan, const struct sdc_package *package,
	const struct sdc_search_places *places, struct sdc_report *report)
{
	const struct sdc_registry *registry = package->registry;
	struct sdc_search_places own = *places;
	struct planner planner = { plan, { registry, &own, report, .find = find_external },
		{ get_need, place, .context = &planner }, .rows = NULL };
	struct sdc_link_map *map = &planner.map, host = { 0 };
	enum sidecar_status status;

	own.package = package->origin[0] ? package->origin : NULL;
	plan->package = package;
	plan->host_is_known = places->registry_address;
	plan->additions = sdc_linker_additions();
	if (!registry->smoke)
		return SIDECAR_OK;
	if (!places->registry_address) {
		sdc_host_map_read(&host, places, report);
		map->host = &host;
		map->status = host.status;
		/* Symbols matter only where a host's could take their place. */
		map->versions_only = host.scope_count == 0;
		plan->host_is_known = sdc_host_map_is_named(&host, registry);
	}
	for (size_t i = 0; i < registry->library_count; i++)
		read_library(&planner, registry->libraries[i]);
	sdc_link_map_find_needs(map);
	if (map->status == SIDECAR_OK)
		sdc_interposition_check(map, package);
	planner.order.states = calloc(map->count + 1, sizeof(*planner.order.states));
	planner.rows = calloc(registry->count, sizeof(struct sidecar_record *));
	if (!planner.order.states || !planner.rows)
		map->status = sdc_fail_memory(report);
	else if (map->status == SIDECAR_OK)
		put_in_order(&planner);
	status = map->status;
	if (status == SIDECAR_OK && map->host)
		status = sdc_named_host_check(plan, map, &host, report);
	free(planner.rows);
	free(planner.order.states);
	sdc_link_map_free(map);
	sdc_link_map_free(&host);
	return status;
}
