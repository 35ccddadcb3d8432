/*
 * The probe as a program. It lies in a package, whose folder Windows searches first for the
 * program's imports. So it imports only DLLs that Windows always takes from System32.
 */
#include "runtime/probe/probe.h"

int main(void)
{
	sdc_probe_run(false);
}
