/* Interrupts are the console's events. Windows handles each on a new thread. */
#include "os/windows/system.h"
#include "os/windows/tools/console.h"

static bool (*_Atomic current_handler)(enum sdc_interrupt interrupt);
static struct sdc_mutex delay;

/* If the program is to end, the lock stays taken, so that no delayed section begins meanwhile. */
static BOOL WINAPI on_event(DWORD event)
{
	sdc_os_mutex_lock(&delay);
	if (!current_handler(event == CTRL_C_EVENT ? SDC_INTERRUPT_KEY : SDC_INTERRUPT_TERMINATE)) {
		sdc_console_restore();
		return FALSE;
	}
	sdc_os_mutex_unlock(&delay);
	return TRUE;
}

/* Windows has no request to pause. */
void sdc_os_on_interrupt(bool (*handler)(enum sdc_interrupt interrupt), bool pausable)
{
	const bool is_first = !current_handler;

	(void)pausable;
	current_handler = handler;
	if (is_first)
		SetConsoleCtrlHandler(on_event, TRUE);
}

void sdc_os_delay_interrupts(void)
{
	sdc_os_mutex_lock(&delay);
}

void sdc_os_allow_interrupts(void)
{
	sdc_os_mutex_unlock(&delay);
}

void sdc_os_write_error(const char *text)
{
	DWORD written;

	WriteFile(GetStdHandle(STD_ERROR_HANDLE), text, (DWORD)strlen(text), &written, NULL);
}
