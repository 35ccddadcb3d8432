/* The terminal. */
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/os.h"

bool sdc_os_is_terminal(FILE *stream)
{
	return isatty(fileno(stream));
}

unsigned sdc_os_terminal_columns(FILE *stream)
{
	struct winsize window = { 0 };

	ioctl(fileno(stream), TIOCGWINSZ, &window);
	return window.ws_col;
}
