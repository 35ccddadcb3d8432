/* Sends and receives on a channel. Making one is apart, since that needs bcrypt.dll. */
#include "os/windows/system.h"

/* Nothing can wait for a plain pipe, so it is looked at this often. */
#define PIPE_POLL_MS 10

/* Returns Windows's error code. After @ms, the transfer is cancelled. */
static DWORD transfer(int channel, void *bytes, size_t size, bool writing, DWORD ms, DWORD *count)
{
	OVERLAPPED request = { .hEvent = CreateEventW(NULL, TRUE, FALSE, NULL) };
	HANDLE pipe = sdc_handle(channel);
	DWORD code = 0;

	*count = 0;
	if (!request.hEvent)
		return GetLastError();
	if (!(writing ? WriteFile(pipe, bytes, (DWORD)size, NULL, &request)
		      : ReadFile(pipe, bytes, (DWORD)size, NULL, &request)))
		code = GetLastError();
	if (code == ERROR_IO_PENDING && WaitForSingleObject(request.hEvent, ms) != WAIT_OBJECT_0)
		CancelIoEx(pipe, &request);
	if (code == 0 || code == ERROR_IO_PENDING)
		code = GetOverlappedResult(pipe, &request, count, TRUE) ? 0 : GetLastError();
	CloseHandle(request.hEvent);
	return code;
}

static int transfer_whole(int channel, void *message, size_t size, bool writing)
{
	DWORD count, code = transfer(channel, message, size, writing, INFINITE, &count);

	if (code == ERROR_MORE_DATA || (code == 0 && count != size))
		return EPROTO;
	return code ? sdc_errno_of(code) : 0;
}

int sdc_os_channel_send(int channel, const void *message, size_t size, int fd)
{
	return fd >= 0 ? ENOTSUP : transfer_whole(channel, (void *)message, size, true);
}

int sdc_os_channel_receive(int channel, void *message, size_t size, int *fd)
{
	if (fd)
		*fd = -1;
	return transfer_whole(channel, message, size, false);
}

/* This closes both directions, and works only at the first end that sdc_os_channel_make() gave. */
void sdc_os_channel_hang_up(int channel)
{
	DisconnectNamedPipe(sdc_handle(channel));
}

static bool has_data(int pipe)
{
	DWORD available = 0;

	return PeekNamedPipe(sdc_handle(pipe), NULL, 0, NULL, &available, NULL) && available > 0;
}

/* A read of no bytes ends when there is a message, and leaves it in the pipe. */
int sdc_os_channel_wait(int channel, int pipe, int64_t ms, bool *ready)
{
	DWORD count, code, wait = (DWORD)min(ms, pipe >= 0 ? PIPE_POLL_MS : INFINITE - 1);
	char nothing;

	if (pipe >= 0 && has_data(pipe))
		wait = 0;
	code = transfer(channel, &nothing, 0, false, wait, &count);
	*ready = code == 0 || code == ERROR_MORE_DATA || sdc_errno_of(code) == EPIPE;
	return *ready || code == ERROR_OPERATION_ABORTED ? 0 : sdc_errno_of(code);
}
