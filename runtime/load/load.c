/* Goes through a plan's steps, for the probe and for the host. */
#include "runtime/load/load.h"

#include <stdlib.h>
#include <string.h>

#define UNDEFINED "undefined symbol: "
#define NONE SIZE_MAX

static bool is_external(const struct sdc_plan *plan, size_t index)
{
	return index < plan->count && plan->steps[index].kind == SDC_LOAD_EXTERNAL;
}

static enum sidecar_status take_step(
	const struct sdc_load_walk *walk, size_t index, bool global, struct sdc_report *report)
{
	struct sdc_load_step step = walk->plan->steps[index];
	char **tested = &walk->tested[index], loaded[SDC_PATH_MAX];
	enum sidecar_status status;

	*report = (struct sdc_report)SDC_REPORT_INIT;
	loaded[0] = '\0';
	step.global |= global;
	if (*tested && !step.path[0])
		step.path = *tested;
	status = step.kind == SDC_LOAD_PLUGIN ? SIDECAR_OK
					      : walk->step(walk->context, &step, loaded, report);
	if (status != SIDECAR_OK || *tested || !loaded[0])
		return status;
	*tested = strdup(loaded);
	return *tested ? SIDECAR_OK : sdc_fail_memory(report);
}

/* A host that is not known may link to the external libraries, and so supply their symbols. */
static enum sidecar_status retry_with_globals(
	const struct sdc_load_walk *walk, size_t index, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < index; i++)
		status = is_external(walk->plan, i) ? take_step(walk, i, true, report) : SIDECAR_OK;
	return status == SIDECAR_OK ? take_step(walk, index, false, report) : status;
}

static enum sidecar_status refuse(const struct sdc_load_walk *walk,
	const struct sdc_load_step *step, const struct sidecar_error *error,
	struct sdc_report *report)
{
	const char *undefined = strstr(error->message, UNDEFINED);
	char name[sizeof(error->message)] = "";

	if (undefined)
		snprintf(name, sizeof(name), "%.*s",
			(int)strcspn(undefined + strlen(UNDEFINED), ",)"),
			undefined + strlen(UNDEFINED));
	if (!undefined || step->kind == SDC_LOAD_EXTERNAL ||
		!sdc_registry_is_host_symbol(walk->plan->package->registry, name)) {
		sdc_report_pass(report, SDC_ERROR, error);
		return error->status;
	}
	if (!walk->has_host_symbols)
		return sdc_fail(report, SIDECAR_PROBE_UNAVAILABLE, step->file,
			"needs the host's symbol %s, which the built-in probe lacks" SDC_FIX
			"open it with SIDECAR_SELF_PROBE, or name the host with --probe",
			name);
	return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file,
		"needs the host's symbol %s, which the host does not export" SDC_FIX
		"link the host with -rdynamic, or use the host that the package was built for",
		name);
}

/*
 * An external library may use symbols of one that it does not link to, as PyTorch's
 * libtorch_nvshmem.so does. It then loads only together with a library that needs both. So its
 * failure is put off, and its step is repeated before the package's next library.
 */
enum sidecar_status sdc_load_walk(const struct sdc_load_walk *walk, struct sdc_report *report)
{
	const struct sdc_plan *plan = walk->plan;
	size_t deferred = NONE, repeat_end = 0;
	struct sdc_report own;

	for (size_t i = 0; i < plan->count || deferred != NONE; i++) {
		enum sidecar_status status;
		bool undefined;

		if (deferred != NONE && !is_external(plan, i)) {
			repeat_end = i;
			i = deferred;
			deferred = NONE;
		}
		status = take_step(walk, i, false, &own);
		undefined = strstr(own.verdict.message, UNDEFINED);
		if (undefined && status != SIDECAR_SMOKE_CRASHED && !is_external(plan, i) &&
			!plan->host_is_known)
			status = retry_with_globals(walk, i, &own);
		/* A later failure may only follow from the first, which is the one to report. */
		if (status == SIDECAR_DEPENDENCY_MISSING && is_external(plan, i) &&
			i >= repeat_end && (undefined || deferred != NONE))
			deferred = MIN(deferred, i);
		else if (status != SIDECAR_OK)
			return refuse(walk, &plan->steps[i], &own.verdict, report);
	}
	return SIDECAR_OK;
}

static enum sidecar_status step_here(void *loader, const struct sdc_load_step *step,
	char loaded[SDC_PATH_MAX], struct sdc_report *report)
{
	const enum sidecar_status status = sdc_loader_step(loader, step, loaded, report);

	loaded[0] = '\0';
	return status;
}

static enum sidecar_status check_externals(
	const struct sdc_plan *plan, const struct sdc_tested *tested, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < plan->count; i++) {
		if (tested->libraries[i])
			status = sdc_host_check_external(
				&plan->steps[i], tested->libraries[i], report);
	}
	return status;
}

enum sidecar_status sdc_load_in_host(struct sdc_loader *loader, const struct sdc_plan *plan,
	const struct sdc_tested *tested, const struct sdc_search_places *places,
	struct sdc_report *report)
{
	const struct sdc_registry *registry = plan->package->registry;
	const struct sdc_load_walk walk = { plan, (char **)tested->libraries, true, step_here,
		loader };
	enum sidecar_status status = check_externals(plan, tested, report);

	loader->in_host = true;
	if (status == SIDECAR_OK)
		status = sdc_host_prepare(loader, plan, tested, places, report);
	if (status == SIDECAR_OK)
		status = sdc_load_walk(&walk, report);
	/* Another thread may have loaded a library of such a name meanwhile. */
	if (status == SIDECAR_OK)
		status = check_externals(plan, tested, report);
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_LIBRARY) {
		if (status == SIDECAR_OK &&
			!sdc_loader_search(loader,
				(size_t)(sdc_registry_file(registry, row->name) - registry->files)))
			status = sdc_fail_memory(report);
	}
	return status;
}

void sdc_unload(struct sdc_loader *loader, struct sdc_use_lock *lock)
{
	while (loader->handle_count > 0 && !sdc_loader_is_broken())
		sdc_linker_close(loader->handles[--loader->handle_count]);
	sdc_host_finish(loader, lock);
	free(loader->searched);
	free(loader->handles);
	free(loader->libraries);
}
