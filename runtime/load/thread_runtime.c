#include "runtime/load/thread_runtime.h"

#include "common/util.h"

bool sdc_is_thread_runtime(const struct sdc_library *library)
{
	static const char *const symbols[] = { "GOMP_parallel", "GOMP_parallel_start",
		"__kmpc_fork_call", "TBB_runtime_interface_version", "openblas_set_num_threads",
		"blas_thread_shutdown_", "pthreadpool_create", "_vcomp_fork" };

	for (size_t i = 0; i < ARRAY_LEN(symbols); i++) {
		if (sdc_linker_symbol(library, symbols[i]))
			return true;
	}
	return false;
}
