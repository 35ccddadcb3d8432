/* Finds a registry's rows and libraries without a pass over all of them. */
#ifndef SDC_REGISTRY_INDEX_H
#define SDC_REGISTRY_INDEX_H

#include "registry/registry.h"

/*
 * Each returns false if memory runs out. The first makes sdc_registry_next() and sdc_registry_row()
 * work. The second needs registry->libraries, and does the same for the lookups of libraries.
 */
bool sdc_index_rows(struct sdc_registry *registry);
bool sdc_index_libraries(struct sdc_registry *registry);

/* The first SIDECAR_ALIAS row that gives a library the name @alias, or NULL. */
const struct sidecar_record *sdc_index_alias(
	const struct sdc_registry *registry, const char *alias);

void sdc_index_free(struct sdc_index *index);

#endif
