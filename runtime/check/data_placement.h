/* Decides how each data file gets into a package's private folder. See docs/loading.md. */
#ifndef SDC_RUNTIME_CHECK_DATA_PLACEMENT_H
#define SDC_RUNTIME_CHECK_DATA_PLACEMENT_H

#include "registry/registry.h"

enum sdc_placement {
	SDC_AS_LIBRARY,
	SDC_AS_SEALED_COPY,
	SDC_AS_PLAIN_COPY, /* for an executable, or if descriptors are short */
	SDC_AS_INSTALLED, /* too large to copy: a link to the descriptor that was hashed */
	SDC_LEFT_OUT, /* too large to copy, with no descriptor to spare */
	SDC_ON_DEMAND, /* an operation's cubin, which only sidecar_file() gives */
};

/* Returns an array with an entry for each file, to be freed; or NULL if memory runs out. */
enum sdc_placement *sdc_placements_make(const struct sdc_registry *registry);

#endif
