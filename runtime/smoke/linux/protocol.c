/* Sends and receives the probe's messages. */
#include "runtime/smoke/protocol.h"

#include <string.h>

atomic_bool sdc_host_serves_probe;

bool sdc_protocol_accepts(const struct sdc_message *hello)
{
	return hello->number == SDC_PROTOCOL && strcmp(hello->text, SIDECAR_VERSION) == 0;
}

int sdc_message_send(int channel, const struct sdc_message *message, int fd)
{
	return sdc_os_channel_send(channel, message, sizeof(*message), fd);
}

int sdc_message_receive(int channel, struct sdc_message *message, int *fd)
{
	int error = sdc_os_channel_receive(channel, message, sizeof(*message), fd);

	if (error)
		return error;
	/* A backend may have overwritten the probe's memory, so no string is trusted to end. */
	message->gpu.driver_path[sizeof(message->gpu.driver_path) - 1] = '\0';
	message->gpu.name[sizeof(message->gpu.name) - 1] = '\0';
	message->name[sizeof(message->name) - 1] = '\0';
	message->text[sizeof(message->text) - 1] = '\0';
	return 0;
}
