/* Random bytes and names. They are apart, so that the probe does not import bcrypt.dll. */
#include "os/windows/system.h"

#include <bcrypt.h>
#include <sddl.h>

/* Full access for the owner and the system, and nothing inherited. */
#define PRIVATE_ACCESS L"D:P(A;OICI;FA;;;OW)(A;OICI;FA;;;SY)"

int sdc_os_random(void *bytes, size_t size)
{
	NTSTATUS status =
		BCryptGenRandom(NULL, bytes, (ULONG)size, BCRYPT_USE_SYSTEM_PREFERRED_RNG);

	return BCRYPT_SUCCESS(status) ? 0 : EIO;
}

int sdc_os_make_unique_folder(char *path)
{
	static const char letters[32] = "abcdefghijklmnopqrstuvwxyz012345";
	SECURITY_ATTRIBUTES security = { sizeof(security), NULL, FALSE };
	unsigned char random[sizeof("XXXXXX") - 1];
	char *name = path + strlen(path) - sizeof(random);
	int error;

	if (!ConvertStringSecurityDescriptorToSecurityDescriptorW(
		    PRIVATE_ACCESS, SDDL_REVISION_1, &security.lpSecurityDescriptor, NULL))
		return sdc_last_error();
	do {
		error = sdc_os_random(random, sizeof(random));
		for (size_t i = 0; !error && i < sizeof(random); i++)
			name[i] = letters[random[i] % sizeof(letters)];
		if (!error)
			error = sdc_create_folder(path, &security);
	} while (error == EEXIST);
	LocalFree(security.lpSecurityDescriptor);
	return error;
}
