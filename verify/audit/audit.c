/* Reads the package's binaries, and hands the facts to the rules. */
#include "verify/audit/audit.h"

#include <stdlib.h>

#include "common/file.h"
#include "registry/system.h"
#include "runtime/needs.h"
#include "verify/audit/rules.h"

/* A file is copied to memory to be read, so one that is larger must show what it is by its name. */
#define MAX_UNNAMED (256 * MIB)

static bool go_on(struct sdc_auditor *auditor, enum sidecar_status status)
{
	auditor->status = sdc_worse(auditor->status, status);
	auditor->incomplete |= status != SIDECAR_OK;
	return status == SIDECAR_OK;
}

static void pass_over(struct sdc_auditor *auditor, const struct sdc_file *file)
{
	auditor->incomplete = true;
	sdc_warn(auditor->report, SIDECAR_UNSUPPORTED_PLATFORM, file->name,
		"not audited: sidecar cannot read binaries for %s",
		sdc_platform_is_elf(auditor->registry->platform) ? "Windows or macOS"
								 : auditor->registry->platform);
}

/* Adds the file to the survey, and gives its facts, which last until the next is added; or NULL. */
static const struct sdc_facts *survey_file(
	struct sdc_auditor *auditor, const struct sdc_file *file, int fd)
{
	struct sdc_input input = { file->name, fd, file->size, SDC_READ_ALL, auditor->threads };
	struct sdc_survey *survey = &auditor->survey;
	size_t first = survey->code.count;
	const struct sdc_facts *facts;
	const char *problem;

	if (!go_on(auditor,
		    sdc_survey_add(survey, &input, file->own || !file->library ? SDC_WANT_CODE : 0,
			    auditor->report))) {
		auditor->cut_short = true;
		return NULL;
	}
	facts = &survey->files[survey->count - 1];
	problem = facts->problem;
	for (size_t m = first; !problem && m < survey->code.count; m++)
		problem = survey->code.modules[m].problem;
	auditor->incomplete |= problem != NULL;
	if (problem)
		sdc_find(auditor, SDC_ERROR, SDC_RULE_UNREADABLE, file->name, file->name,
			"cannot be audited in full: %s; build it again, use a later sidecar",
			problem);
	sdc_audit_cuda_version(auditor, facts);
	return facts;
}

/* False where the library's symbols are not in the survey. */
static bool audit_library(struct sdc_auditor *auditor, const struct sdc_file *library, int fd)
{
	enum sdc_format format = sdc_platform_is_elf(auditor->registry->platform)
		? SDC_FORMAT_ELF
		: sdc_format_of(fd, library->size);
	const struct sdc_facts *facts;
	struct sdc_dynamic dynamic;
	enum sidecar_status status;

	if (format != SDC_FORMAT_ELF && format != SDC_FORMAT_UNREAD) {
		pass_over(auditor, library);
		return false;
	}
	/* The host's own check of the SONAME and the dependencies, which no row can waive. */
	status = sdc_library_check(auditor->registry, library, fd, &dynamic, auditor->report);
	sdc_dynamic_free(&dynamic);
	if (status == SIDECAR_CONTRACT_VIOLATED)
		auditor->status = sdc_worse(auditor->status, status);
	else if (!go_on(auditor, status))
		return false;
	facts = survey_file(auditor, library, fd);
	if (facts)
		sdc_audit_library(auditor, facts, library->own);
	return facts;
}

static void audit_data(struct sdc_auditor *auditor, const struct sdc_contents *contents,
	const struct sdc_file *file)
{
	enum sdc_format format;
	int fd = -1;

	if (!go_on(auditor, sdc_contents_fetch(contents, file, &fd, auditor->report)))
		return;
	format = sdc_format_of(fd, file->size);
	if (sdc_is_code_name(file->name) ||
		(format != SDC_FORMAT_UNKNOWN && format != SDC_FORMAT_ZIP &&
			format != SDC_FORMAT_FOREIGN))
		survey_file(auditor, file, fd);
	sdc_os_close(&fd);
}

/*
 * Where the package's own libraries only call bundled ones, those have the kernels. The last to be
 * loaded is the one that is called, and what it rests on is often far larger.
 */
static void read_bundled_targets(struct sdc_auditor *auditor, const struct sdc_contents *contents)
{
	const struct sdc_registry *registry = auditor->registry;

	for (size_t i = registry->library_count; i-- > 0 && !sdc_bundled_suffice(auditor);) {
		const struct sdc_file *file = registry->libraries[i];
		struct sdc_input input = { file->name, contents->libraries[i], file->size,
			SDC_READ_KERNELS, auditor->threads };
		struct sdc_code code = { 0 };

		if (!file->own && go_on(auditor, sdc_code_read(&input, &code, auditor->report))) {
			struct sdc_targets held = sdc_code_targets(&code);

			for (size_t t = 0; t < held.count; t++)
				sdc_targets_add(&auditor->bundled, held.items[t]);
		}
		sdc_code_free(&code);
	}
}

static void audit_data_files(struct sdc_auditor *auditor, const struct sdc_contents *contents)
{
	const struct sdc_registry *registry = auditor->registry;
	bool search, warned = false;

	for (size_t i = 0; i < registry->file_count; i++) {
		const struct sdc_file *file = &registry->files[i];

		if (file->library)
			continue;
		if (sdc_is_foreign_name(file->name))
			pass_over(auditor, file);
		else if (sdc_is_code_name(file->name) && registry->cuda)
			audit_data(auditor, contents, file);
		else if (sdc_is_code_name(file->name) && !warned)
			warned = sdc_find(auditor, SDC_WARNING, SDC_RULE_DEVICE_CODE, file->name,
				file->name,
				"not audited, and no host would check the GPU for it, since the "
				"registry has no SIDECAR_CUDA row; add one");
	}
	/* The kernels must be somewhere, so look inside the other files. */
	search = registry->cuda && sdc_code_targets(&auditor->survey.code).count == 0;
	for (size_t i = 0; search && i < registry->file_count; i++) {
		const struct sdc_file *file = &registry->files[i];

		if (!file->library && !sdc_is_code_name(file->name) &&
			!sdc_is_foreign_name(file->name) && file->size > 0 &&
			file->size <= MAX_UNNAMED)
			audit_data(auditor, contents, file);
	}
}

enum sidecar_status sdc_audit(
	const struct sdc_contents *contents, unsigned threads, struct sdc_report *report)
{
	const struct sdc_registry *registry = contents->registry;
	struct sdc_auditor auditor = { registry, report, threads,
		.used = calloc(registry->count, sizeof(bool)) };
	bool symbols = true;

	if (!auditor.used)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->library_count; i++) {
		if (!audit_library(&auditor, registry->libraries[i], contents->libraries[i]) &&
			registry->libraries[i]->own)
			symbols = false;
	}
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_NEEDS) {
		const struct sdc_file *own = sdc_registry_library(registry, row->name);

		if (own)
			sdc_warn(report, SIDECAR_REGISTRY_INVALID, own->name,
				"answers to %s itself, so the row SIDECAR_NEEDS(\"%s\") is "
				"ignored" SDC_FIX "remove that row",
				row->name, row->name);
	}
	if (symbols)
		sdc_audit_symbols(&auditor);
	audit_data_files(&auditor, contents);
	if (registry->cuda && sdc_code_targets(&auditor.survey.code).count == 0)
		read_bundled_targets(&auditor, contents);
	if (!auditor.cut_short)
		sdc_audit_code(&auditor);
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_WAIVE) {
		if (!auditor.cut_short && !auditor.used[row - registry->records])
			sdc_warn(report, SIDECAR_REGISTRY_INVALID, NULL,
				"SIDECAR_WAIVE(\"%s\", \"%s\") waives nothing" SDC_FIX
				"remove it, so that it cannot hide a later fault",
				row->text[0], row->text[1]);
	}
	sdc_survey_free(&auditor.survey);
	free(auditor.used);
	return auditor.status;
}
