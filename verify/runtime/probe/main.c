/* The probe as a program. */
#include "verify/runtime/probe/probe.h"

int main(void)
{
	sdc_probe_run(false);
}
