/* Finds the GNU-unique symbols that two libraries would share. */
#include "runtime/load/linux/unique.h"

#include <elf.h>
#include <errno.h>
#include <stdio.h>

#include "binary/dynsym.h"

/* Every C++ library has some of the standard library's statics, which are meant to be shared. */
static bool is_unique(const struct sdc_symbol *symbol)
{
	return symbol && symbol->defined && symbol->binding == STB_GNU_UNIQUE &&
		!sdc_is_standard_cxx(symbol->name);
}

int sdc_unique_find_shared(int first, int second, char name[SIDECAR_NAME_SIZE])
{
	struct sdc_dynsym a, b = { 0 };
	int error = sdc_dynsym_read(first, &a);

	for (size_t i = 0; !error && i < a.count; i++) {
		if (!is_unique(&a.symbols[i]))
			continue;
		if (!b.symbols)
			error = sdc_dynsym_read(second, &b);
		if (is_unique(sdc_dynsym_find(&b, a.symbols[i].name))) {
			snprintf(name, SIDECAR_NAME_SIZE, "%s", a.symbols[i].name);
			break;
		}
	}
	sdc_dynsym_free(&a);
	sdc_dynsym_free(&b);
	return error == EBADMSG ? 0 : error;
}
