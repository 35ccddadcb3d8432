/* sidecar_select(). It allocates nothing: its tables are built when the package is opened. */
#include <stdlib.h>
#include <string.h>

#include "registry/operations.h"
#include "runtime/arguments.h"
#include "runtime/backend.h"
#include "runtime/jit.h"

enum sidecar_status sdc_select_prepare(struct sidecar *backend, struct sdc_report *report)
{
	const struct sdc_registry *registry = &backend->registry;
	const struct sdc_probes *probes = &backend->startup.probes;
	size_t file_count = 0;
	const char **files;

	for (size_t i = 0; i < probes->count; i++)
		backend->code_capabilities[i] =
			sdc_device_code_for(registry, probes->each[i].result.gpu.capability)
				.capability;
	for (size_t i = 0; i < registry->operation_count; i++)
		file_count += registry->operations[i].file_count;
	files = backend->operation_files = calloc(file_count + 1, sizeof(*files));
	backend->operations = calloc(registry->operation_count + 1, sizeof(*backend->operations));
	if (!files || !backend->operations)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->operation_count; i++) {
		const struct sdc_operation *operation = &registry->operations[i];
		const char *symbol = operation->row->name;

		backend->operations[i] =
			(struct sidecar_operation){ sidecar_symbol(backend, symbol), symbol, files,
				operation->file_count, operation->max_m, operation->facts,
				(uint32_t)operation->capability };
		for (size_t file = 1; file <= operation->file_count; file++)
			*files++ = operation->row[file].name;
	}
	return SIDECAR_OK;
}

/* Returns false if the package did not pass on @device. *capability is 0 if it is unknown. */
static bool find_capability(const struct sidecar *backend, int device, unsigned *capability)
{
	const struct sdc_probes *probes = &backend->startup.probes;

	*capability = 0;
	if (device == SIDECAR_UNKNOWN_DEVICE || !backend->registry.cuda)
		return true;
	for (size_t i = 0; i < probes->count; i++) {
		if (probes->each[i].device == device) {
			*capability = backend->code_capabilities[i];
			return probes->each[i].verdict.status == SIDECAR_OK;
		}
	}
	return false;
}

static size_t first_of_family(const struct sdc_registry *registry, const char *family)
{
	size_t low = 0, high = registry->operation_count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (strcmp(registry->operations[middle].family, family) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static enum sidecar_selection match_operation(
	const struct sdc_operation *row, const struct sidecar_query *query, unsigned capability)
{
	if (strcmp(row->data_type, query->data_type) != 0 ||
		strcmp(row->layout, query->layout) != 0)
		return SIDECAR_DECLINED_TYPE;
	if ((row->k != SIDECAR_ANY && row->k != query->k) ||
		(row->n != SIDECAR_ANY && row->n != query->n))
		return SIDECAR_DECLINED_SHAPE;
	if (row->max_m != SIDECAR_ANY && query->m > row->max_m)
		return SIDECAR_DECLINED_BUCKET;
	if (row->capability > capability)
		return SIDECAR_DECLINED_CAPABILITY;
	return (row->facts & query->facts) == query->facts ? SIDECAR_SELECTED
							   : SIDECAR_DECLINED_UNQUALIFIED;
}

enum sidecar_selection sidecar_select(const struct sidecar *backend,
	const struct sidecar_query *query, const struct sidecar_operation **operation)
{
	const size_t least = offsetof(struct sidecar_query, facts) + sizeof(query->facts);
	enum sidecar_selection closest = SIDECAR_DECLINED_FAMILY;
	const struct sdc_registry *registry;
	struct sidecar_query own;
	unsigned capability;

	if (operation)
		*operation = NULL;
	if (!backend || !query || !operation || !sdc_read_sized(query, least, &own, sizeof(own)) ||
		!own.family || !own.data_type || !own.layout)
		return SIDECAR_DECLINED_QUERY;
	if (!find_capability(backend, own.device, &capability))
		return SIDECAR_DECLINED_DEVICE;
	registry = &backend->registry;
	own.facts |= registry->required_facts;
	for (size_t i = first_of_family(registry, own.family); i < registry->operation_count &&
		strcmp(registry->operations[i].family, own.family) == 0;
		i++) {
		enum sidecar_selection selection =
			match_operation(&registry->operations[i], &own, capability);

		if (selection == SIDECAR_SELECTED) {
			*operation = &backend->operations[i];
			return SIDECAR_SELECTED;
		}
		closest = MAX(closest, selection);
	}
	return closest;
}

const char *sidecar_selection_reason(enum sidecar_selection selection)
{
	static const char *const reasons[] = {
		[SIDECAR_SELECTED] = "selected",
		[SIDECAR_DECLINED_QUERY] = "the query is incomplete or not understood",
		[SIDECAR_DECLINED_DEVICE] = "the package has not passed on this device",
		[SIDECAR_DECLINED_FAMILY] = "the package has no operation of this family",
		[SIDECAR_DECLINED_TYPE] = "the family has no row for this data type and layout",
		[SIDECAR_DECLINED_SHAPE] = "no row is for exactly this K and N",
		[SIDECAR_DECLINED_BUCKET] = "M is larger than every bucket",
		[SIDECAR_DECLINED_CAPABILITY] =
			"the rows for this shape need a newer compute capability",
		[SIDECAR_DECLINED_UNQUALIFIED] = "the rows for this shape lack a required fact",
	};

	return (size_t)selection < ARRAY_LEN(reasons) ? reasons[selection] : "unknown";
}
