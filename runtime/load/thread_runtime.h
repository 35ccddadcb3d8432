/*
 * Recognizes a thread pool, such as OpenMP's. Its idle threads run its code and cannot be stopped,
 * so it must never be unloaded.
 */
#ifndef SDC_RUNTIME_LOAD_THREAD_RUNTIME_H
#define SDC_RUNTIME_LOAD_THREAD_RUNTIME_H

#include "runtime/load/linker.h"

bool sdc_is_thread_runtime(const struct sdc_library *library);

#endif
