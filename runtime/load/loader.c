/* Keeps the handles of what a process has loaded. */
#include <stdlib.h>
#include <string.h>

#include "runtime/load/load.h"

bool sdc_loader_keep(struct sdc_loader *loader, void *handle)
{
	void **handles = sdc_grow(loader->handles, loader->handle_count, sizeof(*handles));

	if (!handles) {
		sdc_linker_close(handle);
		return false;
	}
	loader->handles = handles;
	handles[loader->handle_count++] = handle;
	return true;
}

/* The idle threads of a pool such as OpenMP's run its code and cannot be stopped. */
static bool is_thread_runtime(void *handle)
{
	static const char *const symbols[] = { "GOMP_parallel", "GOMP_parallel_start",
		"__kmpc_fork_call", "TBB_runtime_interface_version", "openblas_set_num_threads",
		"blas_thread_shutdown_", "pthreadpool_create", "_vcomp_fork" };

	for (size_t i = 0; i < ARRAY_LEN(symbols); i++) {
		const void *address = sdc_linker_find(handle, symbols[i], NULL);

		if (address && sdc_linker_at(address) == handle)
			return true;
	}
	return false;
}

bool sdc_loader_set_library(struct sdc_loader *loader, size_t index, void *handle)
{
	if (is_thread_runtime(handle))
		sdc_linker_keep(handle);
	if (!sdc_loader_keep(loader, handle))
		return false;
	for (; loader->library_count <= index; loader->library_count++) {
		void **libraries =
			sdc_grow(loader->libraries, loader->library_count, sizeof(*libraries));

		if (!libraries)
			return false;
		loader->libraries = libraries;
		libraries[loader->library_count] = NULL;
	}
	loader->libraries[index] = handle;
	return true;
}

bool sdc_loader_search(struct sdc_loader *loader, size_t index)
{
	struct sdc_library *searched =
		sdc_grow(loader->searched, loader->searched_count, sizeof(*searched));

	if (searched) {
		loader->searched = searched;
		searched[loader->searched_count++] = sdc_library_of(loader->libraries[index]);
	}
	return searched;
}

/* What a library only takes from a dependency, or forwards to one, does not count. */
void *sdc_loader_symbol(const struct sdc_loader *loader, const char *name)
{
	for (size_t i = 0; i < loader->searched_count; i++) {
		void *address = sdc_linker_find(loader->searched[i].handle, name, NULL);

		if (address && sdc_extent_has(loader->searched[i].extent, address))
			return address;
	}
	return NULL;
}
