/* Pipes, and channels, which are Unix sockets that keep the boundaries of messages. */
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/linux/result.h"
#include "os/os.h"

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* Moves both new descriptors high, or after an @error closes them. */
static int finish_pair(int ends[2], int error)
{
	for (size_t i = 0; !error && i < 2; i++)
		error = sdc_os_move_high(&ends[i]);
	for (size_t i = 0; error && i < 2; i++)
		sdc_os_close(&ends[i]);
	return error;
}

int sdc_os_pipe(int ends[2], bool waits)
{
	int error;

	ends[0] = ends[1] = -1;
	error = error_of(pipe2(ends, O_CLOEXEC));
	if (!error && !waits)
		error = error_of(fcntl(ends[0], F_SETFL, O_NONBLOCK));
	return finish_pair(ends, error);
}

int sdc_os_channel_make(int ends[2])
{
	ends[0] = ends[1] = -1;
	return finish_pair(
		ends, error_of(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)));
}

int sdc_os_channel_send(int channel, const void *message, size_t size, int fd)
{
	struct iovec part = { (void *)message, size };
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
	return error_of(TEMP_FAILURE_RETRY(sendmsg(channel, &packet, MSG_NOSIGNAL)));
}

int sdc_os_channel_receive(int channel, void *message, size_t size, int *fd)
{
	struct iovec part = { message, size };
	struct msghdr packet = { .msg_iov = &part, .msg_iovlen = 1 };
	union control control = { .bytes = { 0 } };
	ssize_t got;

	if (fd) {
		*fd = -1;
		packet.msg_control = control.bytes;
		packet.msg_controllen = sizeof(control.bytes);
	}
	got = TEMP_FAILURE_RETRY(recvmsg(channel, &packet, MSG_CMSG_CLOEXEC));
	if (got < 0)
		return errno == ECONNRESET ? EPIPE : errno;
	if (fd && packet.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, control.bytes + CMSG_LEN(0), sizeof(*fd));
	if ((size_t)got != size)
		return got == 0 ? EPIPE : EPROTO;
	return 0;
}

void sdc_os_channel_hang_up(int channel)
{
	shutdown(channel, SHUT_WR);
}

int sdc_os_channel_wait(int channel, int pipe, int64_t ms, bool *ready)
{
	struct pollfd fds[] = { { channel, POLLIN, 0 }, { pipe, POLLIN, 0 } };
	int error = error_of(poll(fds, 2, ms < INT_MAX ? (int)ms : INT_MAX));

	*ready = fds[0].revents;
	return error == EINTR ? 0 : error;
}
