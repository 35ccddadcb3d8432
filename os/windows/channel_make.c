/* Makes pipes, and channels, which are named pipes that keep the boundaries of messages. */
#include <inttypes.h>

#include "os/windows/system.h"

#define BUFFER_SIZE (64U << 10)

static int close_on_error(int ends[2], int error)
{
	for (size_t i = 0; error && i < 2; i++)
		sdc_os_close(&ends[i]);
	return error;
}

int sdc_os_pipe(int ends[2], bool waits)
{
	HANDLE reading = NULL, writing = NULL;
	DWORD mode = PIPE_READMODE_BYTE | PIPE_NOWAIT;
	int error = sdc_error_unless(CreatePipe(&reading, &writing, NULL, BUFFER_SIZE));

	ends[0] = error ? -1 : sdc_descriptor(reading);
	ends[1] = error ? -1 : sdc_descriptor(writing);
	if (!error && !waits)
		error = sdc_error_unless(SetNamedPipeHandleState(reading, &mode, NULL, NULL));
	return close_on_error(ends, error);
}

/*
 * The pipe has one instance, so if another process connects first, this fails. Both ends are
 * overlapped, since otherwise a thread that waits to read would block another's writes.
 */
int sdc_os_channel_make(int ends[2])
{
	DWORD mode = PIPE_READMODE_MESSAGE;
	uint64_t unique = 0;
	char name[64];
	int error = sdc_os_random(&unique, sizeof(unique));

	ends[0] = ends[1] = -1;
	if (error)
		return error;
	snprintf(name, sizeof(name), "\\\\.\\pipe\\sidecar-%016" PRIx64, unique);
	ends[0] = sdc_descriptor(CreateNamedPipeA(name,
		PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
		PIPE_TYPE_MESSAGE | PIPE_READMODE_MESSAGE | PIPE_REJECT_REMOTE_CLIENTS, 1,
		BUFFER_SIZE, BUFFER_SIZE, 0, NULL));
	if (ends[0] >= 0)
		ends[1] = sdc_descriptor(CreateFileA(name, GENERIC_READ | GENERIC_WRITE, 0, NULL,
			OPEN_EXISTING, FILE_FLAG_OVERLAPPED, NULL));
	return close_on_error(ends,
		sdc_error_unless(ends[1] >= 0 &&
			SetNamedPipeHandleState(sdc_handle(ends[1]), &mode, NULL, NULL)));
}
