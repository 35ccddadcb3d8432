/* The probe as a library, which sidecar_serve_probe() loads. */
#include "runtime/probe/probe.h"

__attribute__((visibility("default"))) void sdc_probe_serve_in_host(sdc_python_runner *python);

void sdc_probe_serve_in_host(sdc_python_runner *python)
{
	sdc_python_set_runner(python);
	sdc_probe_run(true);
}
