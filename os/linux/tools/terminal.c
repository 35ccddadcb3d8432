/* The terminal. */
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/os.h"

bool sdc_os_is_terminal(FILE *stream)
{
	return isatty(fileno(stream));
}

bool sdc_os_terminal_has_escapes(FILE *stream)
{
	const char *kind = getenv("TERM");

	return sdc_os_is_terminal(stream) && kind && strcmp(kind, "dumb") != 0;
}

unsigned sdc_os_terminal_columns(FILE *stream)
{
	struct winsize window = { 0 };

	ioctl(fileno(stream), TIOCGWINSZ, &window);
	return window.ws_col;
}
