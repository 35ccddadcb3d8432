/* Tells libelf's failures apart by errno. */
#include "binary/tools/libelf.h"

#include <errno.h>
#include <stddef.h>

Elf *sdc_elf_open(int fd)
{
	elf_version(EV_CURRENT);
	elf_errno();
	errno = 0;
	return elf_begin(fd, ELF_C_READ, NULL);
}

int sdc_elf_fault(void)
{
	int error = errno;

	/* A malloc() that succeeds may set errno too, so libelf must have an error of its own. */
	return (error == ENOMEM || error == EIO || error == ESTALE) && elf_errmsg(0) ? error : 0;
}
