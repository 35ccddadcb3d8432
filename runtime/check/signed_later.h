/* Recognises a Windows binary that was given an Authenticode signature after it was pinned. */
#ifndef SDC_RUNTIME_CHECK_SIGNED_LATER_H
#define SDC_RUNTIME_CHECK_SIGNED_LATER_H

#include "registry/registry.h"

/* Whether the @size bytes in @fd would be @file without their signature. Only for messages. */
bool sdc_was_signed_later(const struct sdc_file *file, int fd, uint64_t size);

#endif
