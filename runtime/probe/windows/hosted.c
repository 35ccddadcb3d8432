/* sidecar_serve_probe(). The probe's code is part of libsidecar, so nothing has to be loaded. */
#include "runtime/arguments.h"
#include "runtime/probe/windows/run.h"

/* The command line is read from the system, since wmain() and WinMain() have no such @argv. */
void sidecar_serve_probe(int argc, char **argv)
{
	(void)argc, (void)argv;
	sdc_arguments_allow_self_probe();
	if (sdc_probe_was_started())
		sdc_probe_run(true);
}

void sidecar_serve_python_probe(int argc, char **argv, sdc_python_runner *run)
{
	(void)argc, (void)argv;
	if (!sdc_probe_was_started())
		return;
	sdc_python_set_runner(run);
	sdc_probe_run(true);
}
