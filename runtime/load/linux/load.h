/* What the files of this folder share, beyond runtime/load/load.h. */
#ifndef SDC_RUNTIME_LOAD_LINUX_LOAD_H
#define SDC_RUNTIME_LOAD_LINUX_LOAD_H

#include "common/linker/linux/linker.h"
#include "runtime/load/load.h"

/* If the bytes of @step's library are loaded under its name, makes @loader use those. */
enum sidecar_status sdc_loader_share(
	struct sdc_loader *loader, const struct sdc_load_step *step, struct sdc_report *report);

/* Reports that @other is loaded under the name in @step. */
enum sidecar_status sdc_refuse_other_copy(const struct sdc_loader *loader,
	const struct sdc_load_step *step, void *other, struct sdc_report *report);

/* Whether an alias may be skipped if its name is taken, perhaps by another alias. */
static inline bool sdc_alias_may_yield(const struct sdc_load_step *step, bool aliased)
{
	return step->rule == SDC_ALIAS_OPTIONAL || (step->rule == SDC_ALIAS_PREFERRED && aliased);
}

/* Whether @library was loaded from @path, or from a file with the same bytes. */
bool sdc_library_has_bytes(void *library, const char *path);

/* ---- load_error.c: turns the linker's message into a finding. ---- */

enum sidecar_status sdc_load_refuse(const struct sdc_loader *loader,
	const struct sdc_load_step *step, const struct sdc_load_error *error,
	struct sdc_report *report);

/* ---- resident.c: the packages that have libraries in this process. ---- */

/* Returns NULL without memory. */
struct sdc_resident *sdc_resident_add(const struct sdc_package *package);

/* Whether the library that was loaded by @path is from a package with other files than @own. */
bool sdc_resident_is_other(const struct sdc_resident *own, const char *path);

#endif
