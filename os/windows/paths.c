/* Between sidecar's UTF-8 text and paths, and Windows's UTF-16. */
#include <limits.h>

#include "os/windows/system.h"

#include <winternl.h>

#define LENGTH(literal) (ARRAYSIZE(literal) - 1)

#define VERBATIM L"\\\\?\\"
#define VERBATIM_SHARE VERBATIM L"UNC\\"
#define VERBATIM_DEVICE VERBATIM L"GLOBALROOT"
#define KERNEL_DRIVES L"\\??\\"

const char sdc_os_separators[] = "/\\";

static bool is_separator(char c)
{
	return c == '/' || c == '\\';
}

static bool has_drive(const char *path)
{
	return (path[0] | 0x20) >= 'a' && (path[0] | 0x20) <= 'z' && path[1] == ':';
}

size_t sdc_os_root_length(const char *path)
{
	size_t length = 2;

	if (has_drive(path))
		return length + is_separator(path[length]);
	if (!is_separator(path[0]) || !is_separator(path[1]))
		return is_separator(path[0]);
	/* A server and its share, or \\?\ and a drive. */
	for (int part = 0; part < 2; part++) {
		length += strcspn(path + length, sdc_os_separators);
		length += path[length] != '\0';
	}
	return length;
}

static int conversion_error(int converted)
{
	if (converted > 0)
		return 0;
	return GetLastError() == ERROR_INSUFFICIENT_BUFFER ? ENAMETOOLONG : EILSEQ;
}

int sdc_widen(const char *text, wchar_t *wide, size_t room)
{
	if (room == 0)
		return ENAMETOOLONG;
	return conversion_error(MultiByteToWideChar(
		CP_UTF8, MB_ERR_INVALID_CHARS, text, -1, wide, (int)min(room, INT_MAX)));
}

int sdc_narrow(const wchar_t *wide, char *text, size_t room)
{
	if (room == 0)
		return ENAMETOOLONG;
	return conversion_error(WideCharToMultiByte(CP_UTF8, WC_ERR_INVALID_CHARS, wide, -1, text,
		(int)min(room, INT_MAX), NULL, NULL));
}

char *sdc_narrow_copy(const wchar_t *wide)
{
	int size = WideCharToMultiByte(CP_UTF8, 0, wide, -1, NULL, 0, NULL, NULL);
	char *text = size > 0 ? malloc((size_t)size) : NULL;

	if (text)
		WideCharToMultiByte(CP_UTF8, 0, wide, -1, text, size, NULL, NULL);
	return text;
}

static bool begins(const wchar_t *path, const wchar_t *prefix)
{
	return wcsncmp(path, prefix, wcslen(prefix)) == 0;
}

/* These functions give the length, the room that they lack, or 0 for an error. */
static int length_error(DWORD length, size_t room)
{
	if (length == 0)
		return sdc_last_error();
	return length < room ? 0 : ENAMETOOLONG;
}

/* Asks the kernel, which names a file by its device or by its drive letter. */
static int kernel_path(int fd, wchar_t wide[SDC_WIDE_PATH_MAX])
{
	struct {
		UNICODE_STRING name;
		wchar_t room[SDC_PATH_MAX];
	} answer;
	const wchar_t *prefix = VERBATIM_DEVICE;
	size_t skipped = 0, length;
	NTSTATUS status =
		NtQueryObject(sdc_handle(fd), ObjectNameInformation, &answer, sizeof(answer), NULL);

	if (!NT_SUCCESS(status)) {
		SetLastError(RtlNtStatusToDosError(status));
		return GetLastError() == ERROR_MORE_DATA ? ENAMETOOLONG : sdc_last_error();
	}
	length = answer.name.Length / sizeof(wchar_t);
	if (length == 0)
		return ENOENT;
	if (begins(answer.name.Buffer, KERNEL_DRIVES)) {
		prefix = VERBATIM;
		skipped = LENGTH(KERNEL_DRIVES);
	}
	if (wcslen(prefix) + length - skipped >= SDC_PATH_MAX)
		return ENAMETOOLONG;
	wmemcpy(wide, prefix, wcslen(prefix));
	wmemcpy(wide + wcslen(prefix), answer.name.Buffer + skipped, length - skipped);
	wide[wcslen(prefix) + length - skipped] = L'\0';
	return 0;
}

int sdc_final_path(int fd, wchar_t wide[SDC_WIDE_PATH_MAX])
{
	DWORD length =
		GetFinalPathNameByHandleW(sdc_handle(fd), wide, SDC_PATH_MAX, VOLUME_NAME_DOS);

	/*
	 * Some RAM disks and encrypted volumes have no drive letter that the system knows. Wine 8
	 * fails for a path of over 260 characters.
	 */
	return length == 0 ? kernel_path(fd, wide) : length_error(length, SDC_PATH_MAX);
}

static int join(int folder, const char *path, wchar_t joined[SDC_WIDE_PATH_MAX])
{
	size_t length = 0;

	if (folder != SDC_WORKING_FOLDER && sdc_os_root_length(path) == 0) {
		int error = sdc_final_path(folder, joined);

		if (error)
			return error;
		length = wcslen(joined);
		if (joined[length - 1] != L'\\')
			joined[length++] = L'\\';
	}
	return sdc_widen(path, joined + length, SDC_WIDE_PATH_MAX - length);
}

/* The prefix also turns off the handling of "/", "." and "..", so those are resolved first. */
int sdc_wide_path(int folder, const char *path, wchar_t wide[SDC_WIDE_PATH_MAX])
{
	wchar_t joined[SDC_WIDE_PATH_MAX];
	const wchar_t *prefix = VERBATIM;
	size_t replaced = 0;
	int error = path[0] ? join(folder, path, joined) : ENOENT;

	if (!error)
		error = length_error(
			GetFullPathNameW(joined, SDC_PATH_MAX, wide, NULL), SDC_PATH_MAX);
	if (error || begins(wide, VERBATIM) || begins(wide, L"\\\\.\\"))
		return error;
	if (begins(wide, L"\\\\")) {
		prefix = VERBATIM_SHARE;
		replaced = 2;
	}
	wmemmove(wide + wcslen(prefix), wide + replaced, wcslen(wide + replaced) + 1);
	wmemcpy(wide, prefix, wcslen(prefix));
	return 0;
}

int sdc_narrow_path(const wchar_t *wide, char path[SDC_PATH_MAX])
{
	size_t kept = 0;
	int error;

	if (begins(wide, VERBATIM_SHARE)) {
		wide += LENGTH(VERBATIM_SHARE) - 1;
		path[kept++] = '/';
	} else if (begins(wide, VERBATIM) && wcslen(wide) > LENGTH(VERBATIM) &&
		wide[LENGTH(VERBATIM) + 1] == L':') {
		wide += LENGTH(VERBATIM);
	}
	error = sdc_narrow(wide, path + kept, SDC_PATH_MAX - kept);
	for (char *c = path; !error && (c = strchr(c, '\\'));)
		*c = '/';
	return error;
}
