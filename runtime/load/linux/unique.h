/* GNU-unique symbols, which the dynamic linker shares between all the libraries of a process. */
#ifndef SDC_RUNTIME_LOAD_LINUX_UNIQUE_H
#define SDC_RUNTIME_LOAD_LINUX_UNIQUE_H

#include <sidecar.h>

/*
 * Writes to @name a unique symbol that the libraries in both files define, if there is one that is
 * not the C++ library's own. Returns 0 or an errno value.
 */
int sdc_unique_find_shared(int first, int second, char name[SIDECAR_NAME_SIZE]);

#endif
