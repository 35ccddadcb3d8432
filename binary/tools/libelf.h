/* libelf, which gives the same NULL for a damaged file as for a failed read or allocation. */
#ifndef SDC_BINARY_TOOLS_LIBELF_H
#define SDC_BINARY_TOOLS_LIBELF_H

#include <gelf.h>

/* May return NULL, which libelf's functions take as a damaged file. */
Elf *sdc_elf_open(int fd);

/*
 * An errno value if the machine has failed libelf since the file was opened, else 0. Unless it is
 * 0, nothing that was read or missed can be trusted.
 */
int sdc_elf_fault(void);

#endif
