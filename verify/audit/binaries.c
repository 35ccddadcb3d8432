/* Gathers each file's facts, and sums them up. */
#include "verify/audit/binaries.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

static enum sidecar_status read_host_code(
	const struct sdc_input *input, struct sdc_facts *facts, struct sdc_report *report)
{
	int error = sdc_dynamic_read_any(input->fd, input->size, &facts->dynamic);

	if (error)
		sdc_dynamic_free(&facts->dynamic);
	if (error == EBADMSG)
		facts->problem = "it is cut short or damaged";
	else if (error && error != ENOEXEC)
		return sdc_fail_errno(report, error, input->name, "read it");
	if (!error) {
		error = sdc_symbols_read(input->fd, &facts->symbols);
		if (error)
			return sdc_fail_errno(report, error, input->name, "read its symbols");
		if (!facts->symbols.readable ||
			(facts->dynamic.versioned && facts->symbols.import_count == 0))
			facts->problem =
				"its section table or symbol tables are missing or damaged";
	}
	error = facts->wanted & SDC_WANT_LEAKS
		? sdc_leaks_find(input->fd, input->size, facts->leaks)
		: 0;
	return error ? sdc_fail_errno(report, error, input->name, "read it") : SIDECAR_OK;
}

enum sidecar_status sdc_survey_add(struct sdc_survey *survey, const struct sdc_input *input,
	unsigned wanted, struct sdc_report *report)
{
	struct sdc_facts *facts = sdc_grow(survey->files, survey->count, sizeof(*facts));
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_input named = *input;

	if (!facts)
		return sdc_fail_memory(report);
	survey->files = facts;
	facts += survey->count;
	*facts = (struct sdc_facts){ strdup(input->name), sdc_format_of(input->fd, input->size),
		.wanted = wanted };
	if (!facts->name)
		return sdc_fail_memory(report);
	survey->count++;
	named.name = facts->name;
	if (facts->format == SDC_FORMAT_UNREAD)
		return sdc_fail_errno(report, EIO, input->name, "read it");
	if (facts->format == SDC_FORMAT_ELF)
		status = read_host_code(input, facts, report);
	if (status == SIDECAR_OK && (wanted & SDC_WANT_CODE))
		status = sdc_code_read(&named, &survey->code, report);
	return status;
}

void sdc_survey_free(struct sdc_survey *survey)
{
	for (size_t i = 0; i < survey->count; i++) {
		free(survey->files[i].name);
		sdc_dynamic_free(&survey->files[i].dynamic);
		sdc_symbols_free(&survey->files[i].symbols);
	}
	free(survey->files);
	sdc_code_free(&survey->code);
	*survey = (struct sdc_survey){ 0 };
}

bool sdc_is_code_name(const char *name)
{
	return sdc_ends_with(name, ".cubin") || sdc_ends_with(name, ".fatbin") ||
		sdc_ends_with(name, ".ptx");
}

bool sdc_is_foreign_name(const char *name)
{
	return sdc_ends_with(name, ".dll") || sdc_ends_with(name, ".exe") ||
		sdc_ends_with(name, ".dylib");
}

const char *sdc_survey_floor(const struct sdc_survey *survey, const char *family)
{
	const char *highest = NULL;

	for (size_t f = 0; f < survey->count; f++) {
		const struct sdc_symbols *symbols = &survey->files[f].symbols;

		for (size_t i = 0; i < symbols->import_count; i++) {
			const char *number =
				sdc_version_number(symbols->imports[i].version, family);

			if (number && (!highest || strverscmp(number, highest) > 0))
				highest = number;
		}
	}
	return highest;
}

unsigned sdc_code_toolkit(const struct sdc_code *code, const char *file)
{
	unsigned newest = 0;

	for (size_t m = 0; m < code->count; m++) {
		const struct sdc_module *module = &code->modules[m];

		for (size_t i = 0; (!file || module->file == file) && i < module->image_count; i++)
			newest = MAX(newest, module->images[i].toolkit);
	}
	return newest;
}

unsigned sdc_survey_linked(const struct sdc_survey *survey)
{
	unsigned newest = 0;

	for (size_t f = 0; f < survey->count; f++) {
		const struct sdc_dynamic *dynamic = &survey->files[f].dynamic;

		if (dynamic->soname)
			newest = MAX(newest, sdc_cuda_of_soname(dynamic->soname));
		for (size_t i = 0; i < dynamic->need_count; i++)
			newest = MAX(newest, sdc_cuda_of_soname(dynamic->needs[i]));
	}
	return newest;
}

unsigned sdc_survey_toolkit(const struct sdc_survey *survey)
{
	unsigned built = sdc_code_toolkit(&survey->code, NULL), linked = sdc_survey_linked(survey);

	return MAX(built, linked);
}
