/* Sends and receives the probe's messages. */
#include "runtime/protocol.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

int sdc_message_send(int socket, const struct sdc_message *message, int fd)
{
	struct iovec part = { (void *)message, sizeof(*message) };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	union control control = { .bytes = { 0 } };

	if (fd >= 0) {
		packet.msg_control = control.bytes;
		packet.msg_controllen = sizeof(control.bytes);
		control.header.cmsg_level = SOL_SOCKET;
		control.header.cmsg_type = SCM_RIGHTS;
		control.header.cmsg_len = CMSG_LEN(sizeof(fd));
		memcpy(control.bytes + CMSG_LEN(0), &fd, sizeof(fd));
	}
	while (sendmsg(socket, &packet, MSG_NOSIGNAL) < 0) {
		if (errno != EINTR)
			return errno;
	}
	return 0;
}

int sdc_message_receive(int socket, struct sdc_message *message, int *fd)
{
	struct iovec part = { message, sizeof(*message) };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	union control control = { .bytes = { 0 } };
	ssize_t got;

	if (fd) {
		*fd = -1;
		packet.msg_control = control.bytes;
		packet.msg_controllen = sizeof(control.bytes);
	}
	while ((got = recvmsg(socket, &packet, MSG_CMSG_CLOEXEC)) < 0) {
		if (errno != EINTR)
			return errno == ECONNRESET ? EPIPE : errno;
	}
	if (fd && packet.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, control.bytes + CMSG_LEN(0), sizeof(*fd));
	if ((size_t)got != sizeof(*message))
		return got == 0 ? EPIPE : EPROTO;
	message->gpu.driver_path[sizeof(message->gpu.driver_path) - 1] = '\0';
	message->gpu.name[sizeof(message->gpu.name) - 1] = '\0';
	message->name[sizeof(message->name) - 1] = '\0';
	message->text[sizeof(message->text) - 1] = '\0';
	return 0;
}
