#include "os/windows/tools/console.h"

#include "os/windows/system.h"

static UINT code_page_before;
static DWORD mode_before;
static bool mode_is_changed;

static HANDLE handle_of(FILE *stream)
{
	return sdc_handle(sdc_os_stream_file(stream));
}

void sdc_console_prepare(void)
{
	if (sdc_os_is_terminal(stdout) || sdc_os_is_terminal(stderr)) {
		code_page_before = GetConsoleOutputCP();
		SetConsoleOutputCP(CP_UTF8);
	}
	mode_is_changed = GetConsoleMode(handle_of(stderr), &mode_before) &&
		SetConsoleMode(handle_of(stderr), mode_before | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

void sdc_console_restore(void)
{
	if (code_page_before)
		SetConsoleOutputCP(code_page_before);
	if (mode_is_changed)
		SetConsoleMode(handle_of(stderr), mode_before);
}

/* isatty() would say yes to NUL too. */
bool sdc_os_is_terminal(FILE *stream)
{
	DWORD mode;

	return GetConsoleMode(handle_of(stream), &mode);
}

bool sdc_os_terminal_has_escapes(FILE *stream)
{
	DWORD mode;

	return GetConsoleMode(handle_of(stream), &mode) &&
		(mode & ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

unsigned sdc_os_terminal_columns(FILE *stream)
{
	CONSOLE_SCREEN_BUFFER_INFO screen;

	if (!GetConsoleScreenBufferInfo(handle_of(stream), &screen))
		return 0;
	return (unsigned)(screen.srWindow.Right - screen.srWindow.Left + 1);
}
