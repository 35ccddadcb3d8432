/* Interrupts are the signals SIGINT, SIGTERM, SIGHUP and SIGUSR1. */
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"

static bool (*_Atomic current_handler)(enum sdc_interrupt interrupt);
static _Thread_local sigset_t mask_before_delay;

static void on_signal(int number)
{
	enum sdc_interrupt interrupt = SDC_INTERRUPT_TERMINATE;
	int saved = errno;

	if (number == SIGINT || number == SIGUSR1)
		interrupt = number == SIGINT ? SDC_INTERRUPT_KEY : SDC_INTERRUPT_PAUSE;
	if (!current_handler(interrupt)) {
		signal(number, SIG_DFL);
		raise(number);
	}
	errno = saved;
}

/* A signal that nohup, or a shell for its background jobs, has turned off stays off. */
static void catch_signal(int number)
{
	const struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
	struct sigaction before;

	if (sigaction(number, NULL, &before) == 0 && before.sa_handler != SIG_IGN)
		sigaction(number, &action, NULL);
}

void sdc_os_on_interrupt(bool (*handler)(enum sdc_interrupt interrupt), bool pausable)
{
	current_handler = handler;
	catch_signal(SIGINT);
	catch_signal(SIGTERM);
	catch_signal(SIGHUP);
	if (pausable)
		catch_signal(SIGUSR1);
}

void sdc_os_delay_interrupts(void)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &mask_before_delay);
}

void sdc_os_allow_interrupts(void)
{
	pthread_sigmask(SIG_SETMASK, &mask_before_delay, NULL);
}

void sdc_os_write_error(const char *text)
{
	(void)!write(STDERR_FILENO, text, strlen(text));
}
