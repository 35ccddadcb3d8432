/*
 * The probe: the process in which a package's code runs first. Whatever that code does there, the
 * host is unharmed. libsidecar carries it as a small program, and as a library for a host that is
 * its own probe.
 */
#ifndef SDC_RUNTIME_PROBE_PROBE_H
#define SDC_RUNTIME_PROBE_PROBE_H

#include <stdbool.h>
#include <stdio.h>

#include "runtime/protocol.h"

/* Makes @answer a failure. The host adds the file's name. */
#define sdc_refuse(answer, refusal, ...) \
	((answer)->status = (refusal), \
		(void)snprintf((answer)->text, sizeof((answer)->text), __VA_ARGS__))

#define sdc_refuse_memory(answer) \
	sdc_refuse(answer, SIDECAR_OUT_OF_MEMORY, "the probe is out of memory; free some")

typedef void sdc_handler(const struct sdc_message *request, struct sdc_message *answer);

/* supervise.c: becomes the probe, whose socket is SDC_PROBE_SOCKET. */
_Noreturn void sdc_probe_run(bool in_host);

/* serve.c: answers requests until the host hangs up. */
void sdc_serve(int socket);
int sdc_serve_socket(void);
int sdc_serve_received_fd(void); /* that came with the request, or -1 */

/* load.c */
sdc_handler sdc_load_keep, sdc_load_supply, sdc_load_library, sdc_load_alias, sdc_load_search;
void *sdc_load_symbol(const char *name);
bool sdc_load_is_kept(const char *path);

/* driver.c */
sdc_handler sdc_driver_find_device, sdc_driver_make_context;

/* Refuses, and returns true, if the test's @result or the device's state is a failure of CUDA's. */
bool sdc_driver_explain(const char *function, int result, struct sdc_message *answer);

/* shadow.c: what is loaded before sdc_shadow_begin() is not the package's doing. */
void sdc_shadow_begin(void);
void sdc_shadow_note(void); /* looks now, and keeps what it finds for sdc_shadow_check() */
sdc_handler sdc_shadow_watch, sdc_shadow_check;

/* smoke.c: preparing makes the CUDA context too. */
sdc_handler sdc_smoke_prepare, sdc_smoke_run_test, sdc_smoke_run_reference;

#endif
