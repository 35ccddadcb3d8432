/* All that the tools ask of a Windows program or DLL, apart from its device code. */
#ifndef SDC_BINARY_TOOLS_PE_SUMMARY_H
#define SDC_BINARY_TOOLS_PE_SUMMARY_H

#include "binary/pe_symbols.h"

struct sdc_pe_summary {
	unsigned machine; /* SDC_PE_MACHINE_*; 0 unless the file was read */
	bool is_dll, is_signed;
	unsigned linker_major, linker_minor;
	unsigned version[4]; /* all 0 if it has none */
	uint64_t build_id;
	bool redirects; /* its manifest can make Windows load a DLL from somewhere else */
	char redirected[128]; /* the file or assembly that the manifest names */
	struct sdc_pe_symbols symbols;
};

/* Errors are as in pe.h. On failure @summary is empty. */
int sdc_pe_summary_read(int fd, uint64_t size, struct sdc_pe_summary *summary);

void sdc_pe_summary_free(struct sdc_pe_summary *summary);

/* The name of @symbol, or else its number as "#12", which is written to @number. */
#define SDC_PE_ORDINAL_SIZE 16
const char *sdc_pe_symbol_name(
	const struct sdc_pe_symbol *symbol, char number[SDC_PE_ORDINAL_SIZE]);

#endif
