/* Loads a package that has passed its trial into this process. */
#ifndef SDC_RUNTIME_LINUX_LOAD_H
#define SDC_RUNTIME_LINUX_LOAD_H

#include "runtime/linux/instance.h"
#include "runtime/linux/linker.h"
#include "runtime/startup.h"

/* Start it as { 0 }, and unload it in every case. */
struct sdc_resident {
	struct sdc_instance *instance; /* NULL for a package without libraries */
	struct sdc_library *libraries; /* in the registry's load order */
	void **handles; /* one for each step of the plan; some are NULL */
	size_t count;
};

/*
 * A library whose very bytes are loaded already is shared. If other bytes are loaded under a name
 * that the package needs, nothing is loaded.
 */
enum sidecar_status sdc_resident_load(
	struct sdc_resident *resident, struct sdc_startup *startup, struct sdc_report *report);

void sdc_resident_unload(struct sdc_resident *resident);

#endif
