/* Kernels' names, short enough for a message. */
#ifndef SDC_BINARY_CUDA_KERNEL_NAME_H
#define SDC_BINARY_CUDA_KERNEL_NAME_H

#include "binary/tools/demangle.h"

/* The demangled name without return type and parameters, such as "gemm<__half, 32>". */
struct sdc_demangled sdc_kernel_name(const char *symbol);

/* The same without template arguments or a final number: what a kernel's variants have in common.
 */
struct sdc_demangled sdc_kernel_stem(const char *symbol);

#endif
