/*
 * The launcher: the package's only library. It has no device code, and uses only the driver API.
 * It also implements the device, memory and error functions of rowops.h. Call rowops_set_device()
 * first in each thread.
 */
#ifndef ROWOPS_LAUNCHER_H
#define ROWOPS_LAUNCHER_H

#include "../rowops.h"

/* The cases of the test "kernels" that each shape gets. */
#define ROWOPS_CASES_PER_KERNEL 4

enum { ROWOPS_TOO_MUCH_SHARED_MEMORY = 1100, ROWOPS_NO_CUBIN };

struct rowops_kernel;

/*
 * Loads a cubin from rowops-gen, whose bytes must stay valid until it is unloaded. It declines a
 * kernel that needs more shared memory than the device allows. On failure *kernel is NULL.
 */
typedef int rowops_kernel_load_fn(struct rowops_kernel **kernel, const void *cubin);
typedef void rowops_kernel_unload_fn(struct rowops_kernel *kernel);

/*
 * Queues the kernel on @stream. @buffers is indexed as in problem.h. Each must be aligned to 16 and
 * have the kernel's whole shape, with every row of its bucket.
 */
typedef int rowops_kernel_launch_fn(
	const struct rowops_kernel *kernel, void *const *buffers, void *stream);

ROWOPS_EXPORT rowops_kernel_load_fn rowops_kernel_load;
ROWOPS_EXPORT rowops_kernel_unload_fn rowops_kernel_unload;
ROWOPS_EXPORT rowops_kernel_launch_fn rowops_kernel_launch;

/* The compute capability of the thread's device, such as 90. It is not exported. */
int current_capability(int *capability);

#endif
