/* On Windows a file is not attached to a message. The host puts a handle into the probe instead. */
#ifndef SDC_RUNTIME_SMOKE_WINDOWS_PROTOCOL_H
#define SDC_RUNTIME_SMOKE_WINDOWS_PROTOCOL_H

#include "runtime/smoke/protocol.h"

/* @handle is open in the receiving process, or is -1. */
int sdc_message_send_handle(int channel, const struct sdc_message *message, int handle);

#endif
