/* What a shared library exports, and the symbol versions that it asks of others. */
#ifndef SDC_BINARY_TOOLS_SYMBOLS_H
#define SDC_BINARY_TOOLS_SYMBOLS_H

#include <stdbool.h>

#include "common/report.h"

struct sdc_names {
	char **names; /* sorted, each once */
	size_t count;
};

struct sdc_import {
	char *version; /* such as "GLIBC_2.34" */
	char *symbol; /* NULL where no symbol has that version */
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_symbols {
	struct sdc_names functions, objects; /* those that dlsym() finds */
	struct sdc_names overridable; /* those of them that another library's can replace */
	struct sdc_import *imports;
	size_t import_count;
	bool readable; /* it has a dynamic symbol table, and no table is damaged */
};

/* Returns 0 or an errno value. */
int sdc_symbols_read(int fd, struct sdc_symbols *symbols);

void sdc_symbols_free(struct sdc_symbols *symbols);

bool sdc_names_have(const struct sdc_names *names, const char *name);

/* The number in @version if it is of @family: "2.34" for "GLIBC_2.34" and "GLIBC". Or NULL. */
const char *sdc_version_number(const char *version, const char *family);

#endif
