#include "binary/tools/demangle.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* The C++ runtime's demangler, as the Itanium C++ ABI specifies it. <cxxabi.h> is for C++ only. */
char *cxa_demangle(const char *name, char *buffer, size_t *size, int *status) __asm__(
	"__cxa_demangle");

struct sdc_demangled sdc_demangle(const char *symbol)
{
	/* Without the prefix, it would take a C symbol such as "f" for the name of a type. */
	char *plain = sdc_starts_with(symbol, "_Z") ? cxa_demangle(symbol, NULL, NULL, NULL) : NULL;
	struct sdc_demangled name;

	if ((size_t)snprintf(name.text, sizeof(name.text), "%s", plain ? plain : symbol) >=
		sizeof(name.text))
		memcpy(name.text + sizeof(name.text) - sizeof("..."), "...", sizeof("..."));
	free(plain);
	return name;
}
