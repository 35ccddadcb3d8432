/* Prepares what the probe and the host load a package from. Nothing is copied or shared. */
#include "registry/dlls.h"
#include "runtime/check/data_placement.h"
#include "runtime/check/shared_copies.h"
#include "runtime/check/windows/folder.h"
#include "runtime/smoke/probe_format.h"

const bool sdc_loads_in_place = true;

const struct sdc_file *sdc_packaged_probe(const struct sdc_registry *registry)
{
	const struct sdc_file *probe;

	return sdc_dll_find(registry, SDC_PROBE_FILE, &probe) == SDC_DLL_DATA && !probe->cubin
		? probe
		: NULL;
}

enum sidecar_status sdc_load_setup_finish(struct sdc_load_setup *setup,
	const struct sdc_copies *copies, const struct sdc_search_places *places,
	struct sdc_report *report)
{
	enum sidecar_status status =
		sdc_folder_make(copies, places->package, &setup->folder, report);

	if (status != SIDECAR_OK || !setup->folder->probe[0])
		return status;
	status = sdc_folder_copy_distant_probe(setup->folder, &setup->probe_folder, report);
	if (status == SIDECAR_OK)
		setup->probe = (setup->probe_folder ? setup->probe_folder : setup->folder)->probe;
	return status;
}

void sdc_load_setup_free(struct sdc_load_setup *setup)
{
	sdc_folder_free(setup->folder);
	sdc_folder_free(setup->probe_folder);
	sdc_load_plan_free(&setup->plan);
	setup->folder = setup->probe_folder = NULL;
	setup->probe = NULL;
}

/* A backend may read any data file that lies beside it, so all are held. */
enum sdc_placement *sdc_placements_make(const struct sdc_registry *registry)
{
	enum sdc_placement *layout = calloc(registry->file_count, sizeof(*layout));

	for (size_t i = 0; layout && i < registry->file_count; i++) {
		if (!registry->files[i].library)
			layout[i] = registry->files[i].cubin ? SDC_ON_DEMAND : SDC_AS_INSTALLED;
	}
	return layout;
}

/* Processes that load one file share its memory anyway, so SIDECAR_SHARE_COPIES has no effect. */
void sdc_sharing_take(
	struct sdc_sharing *sharing, struct sdc_copies *copies, struct sdc_monitor *monitor)
{
	(void)sharing, (void)copies, (void)monitor;
}

void sdc_sharing_offer(
	const struct sdc_sharing *sharing, const struct sdc_copies *copies, bool verified)
{
	(void)sharing, (void)copies, (void)verified;
}

void sdc_sharing_end(struct sdc_sharing *sharing)
{
	(void)sharing;
}
