/* The probe as a process: starting it, listening to it, and seeing it gone. */
#ifndef SDC_RUNTIME_PROBE_PROCESS_H
#define SDC_RUNTIME_PROBE_PROCESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/types.h>

#include "runtime/excerpt.h"
#include "runtime/protocol.h"

#define SDC_THIS_PROGRAM "/proc/self/exe"

struct sdc_probe_program {
	const char *path; /* NULL: the one inside the library */
	const char *const
		*arguments; /* for a command, those after its name, up to a NULL; or NULL */
};

struct sdc_child {
	pid_t pid; /* 0 while there is none */
	pid_t parent;
	int socket, output;
	struct sdc_excerpt printed;
	FILE *log; /* gets all that it prints, unless it is NULL */
	bool reaping;
	struct sdc_thread reaper;
};

/* Returns 0 or an errno value. */
int sdc_child_start(struct sdc_child *child, const struct sdc_probe_program *program);

/* Returns 0, ETIMEDOUT at @deadline on sdc_os_now_ms()'s clock, or as sdc_message_receive() does.
 */
int sdc_child_receive(struct sdc_child *child, int64_t deadline, struct sdc_message *message);

/*
 * Ends the probe without waiting: the driver takes a tenth of a second to let a process go. A
 * thread reaps it, so @child must stay in place until sdc_child_stop().
 */
void sdc_child_dismiss(struct sdc_child *child);

/* Ends the probe, if there is one, and waits a bounded time until it is gone. */
void sdc_child_stop(struct sdc_child *child);

#endif
