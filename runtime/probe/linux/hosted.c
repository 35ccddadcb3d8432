/* The probe as a library, which sidecar_serve_probe() loads. */
#include "runtime/probe/probe.h"

__attribute__((visibility("default"))) void sdc_probe_serve_in_host(void);

void sdc_probe_serve_in_host(void)
{
	sdc_probe_run(true);
}
