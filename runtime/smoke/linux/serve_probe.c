/* sidecar_serve_probe(): turns a host's process into the probe, by loading the probe's library. */
#include <signal.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/linker/linux/linker.h"
#include "common/util.h"
#include "runtime/smoke/process.h"

SDC_EMBED(sdc_probe_library_bytes, SDC_PROBE_LIBRARY);

/* The probe loads whatever it is told to, so a setuid program must never act as one. */
static bool was_started_as_probe(int argc, char **argv)
{
	int type = 0;
	socklen_t size = sizeof(type);

	return argc > 1 && argv && strcmp(argv[argc - 1], SDC_PROBE_ARGUMENT) == 0 &&
		!getauxval(AT_SECURE) &&
		getsockopt(SDC_CHILD_CHANNEL, SOL_SOCKET, SO_TYPE, &type, &size) == 0 &&
		type == SOCK_SEQPACKET;
}

static void run_probe(sdc_python_runner *python)
{
	struct sdc_load_error error;
	void *library = sdc_linker_load_bytes(sdc_probe_library_bytes,
		(size_t)(sdc_probe_library_bytes_end - sdc_probe_library_bytes), &error);
	void *address = NULL;
	void (*serve)(sdc_python_runner *);

	if (library)
		address = sdc_linker_find(library, SDC_PROBE_ENTRY, NULL);
	memcpy(&serve, &address, sizeof(serve));
	if (serve)
		serve(python);
	/* The parent reads this message. The rest of main() must not run in the probe. */
	(void)!write(STDERR_FILENO, error.text, strlen(error.text));
	raise(SIGKILL);
}

void sidecar_serve_probe(int argc, char **argv)
{
	sdc_host_serves_probe = true;
	if (was_started_as_probe(argc, argv))
		run_probe(NULL);
}

void sidecar_serve_python_probe(int argc, char **argv, sdc_python_runner *run)
{
	if (was_started_as_probe(argc, argv))
		run_probe(run);
}
