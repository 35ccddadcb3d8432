/* Prepares what the probe and the host load a package from. */
#include "runtime/check/linux/folder.h"
#include "runtime/load/linux/linker.h"
#include "runtime/load/load.h"
#include "runtime/plan/linux/interposition.h"

const bool sdc_loads_in_place = false;

const struct sdc_file *sdc_packaged_probe(const struct sdc_registry *registry)
{
	(void)registry;
	return NULL;
}

enum sidecar_status sdc_load_setup_finish(struct sdc_load_setup *setup,
	const struct sdc_copies *copies, const struct sdc_search_places *places,
	struct sdc_report *report)
{
	enum sidecar_status status;

	setup->additions = sdc_linker_additions();
	status = sdc_interposition_check(copies, places, &setup->plan, report);
	if (status != SIDECAR_OK)
		return status;
	return sdc_folder_make(copies, &setup->plan, &setup->folder, report);
}

void sdc_load_setup_free(struct sdc_load_setup *setup)
{
	sdc_folder_free(setup->folder);
	sdc_load_plan_free(&setup->plan);
	setup->folder = NULL;
}
