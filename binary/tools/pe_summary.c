#include "binary/tools/pe_summary.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "binary/pe_resources.h"

static int read_resources(struct sdc_pe *pe, struct sdc_pe_summary *summary)
{
	char *manifest;
	int error = sdc_pe_read_manifest(pe, &manifest);

	summary->redirects = sdc_pe_manifest_redirects(
		manifest, summary->redirected, sizeof(summary->redirected));
	free(manifest);
	return error ? error : sdc_pe_read_version(pe, summary->version);
}

int sdc_pe_summary_read(int fd, uint64_t size, struct sdc_pe_summary *summary)
{
	struct sdc_pe pe;
	int error = sdc_pe_open(&pe, fd, size);

	*summary = (struct sdc_pe_summary){ pe.machine, pe.is_dll, sdc_pe_is_signed(&pe),
		pe.linker_major, .linker_minor = pe.linker_minor };
	if (!error && pe.machine == 0)
		error = EBADMSG;
	if (!error)
		error = sdc_pe_symbols_read(&pe, &summary->symbols);
	if (!error)
		error = read_resources(&pe, summary);
	if (!error)
		error = sdc_pe_build_id(&pe, &summary->build_id);
	sdc_pe_close(&pe);
	if (error)
		sdc_pe_summary_free(summary);
	return error;
}

void sdc_pe_summary_free(struct sdc_pe_summary *summary)
{
	sdc_pe_symbols_free(&summary->symbols);
	*summary = (struct sdc_pe_summary){ 0 };
}

const char *sdc_pe_symbol_name(const struct sdc_pe_symbol *symbol, char number[SDC_PE_ORDINAL_SIZE])
{
	if (symbol->name)
		return symbol->name;
	snprintf(number, SDC_PE_ORDINAL_SIZE, "#%u", (unsigned)symbol->ordinal);
	return number;
}
