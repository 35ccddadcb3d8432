/* How each data file gets into a package's folder. docs/loading.md gives the guarantees. */
#ifndef SDC_RUNTIME_DATA_PLACEMENT_H
#define SDC_RUNTIME_DATA_PLACEMENT_H

#include "registry/registry.h"

enum sdc_placement {
	SDC_AS_LIBRARY,
	SDC_AS_SEALED_COPY,
	SDC_AS_PLAIN_COPY, /* for a program, or where there are too many for a descriptor each */
	SDC_AS_INSTALLED, /* too large to copy: a link to the descriptor that was hashed */
	SDC_LEFT_OUT, /* too large to copy, with no descriptor to spare */
};

/* One for each of the registry's files, for the caller to free; NULL without memory. */
enum sdc_placement *sdc_layout_make(const struct sdc_registry *registry);

#endif
