/* The probe as a program. */
#include <dlfcn.h>
#include <string.h>

#include "runtime/probe/probe.h"

/* Replaces glibc's dlclose(), so that a library is checked even if the package unloads it. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
	void *address = dlsym(RTLD_NEXT, "dlclose");
	int (*next)(void *handle);

	sdc_loaded_scan();
	memcpy(&next, &address, sizeof(next));
	return next(handle);
}

int main(void)
{
	sdc_probe_run(false);
}
