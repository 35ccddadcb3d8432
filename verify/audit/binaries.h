/* What some files really hold and need: the facts behind inspect, init and the audit. */
#ifndef SDC_VERIFY_AUDIT_SURVEY_H
#define SDC_VERIFY_AUDIT_SURVEY_H

#include "binary/cuda/code.h"
#include "binary/dynamic.h"
#include "binary/tools/symbols.h"
#include "verify/audit/build_paths.h"

enum { SDC_WANT_CODE = 1, SDC_WANT_LEAKS = 2 };

struct sdc_facts {
	char *name;
	enum sdc_format format;
	unsigned wanted; /* SDC_WANT_* */
	const char *problem; /* with its host code, or NULL */
	struct sdc_dynamic dynamic; /* empty unless it is a shared library or a linked program */
	struct sdc_symbols symbols;
	struct sdc_leak leaks[SDC_LEAK_KINDS];
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_survey {
	struct sdc_facts *files;
	size_t count;
	struct sdc_code code; /* each module's file is the very pointer that is its facts' name */
};

/* Adds a file's facts as the last of @survey->files. Damage is recorded, not reported. */
enum sidecar_status sdc_survey_add(struct sdc_survey *survey, const struct sdc_input *input,
	unsigned wanted, struct sdc_report *report);

/*
 * Adds the binaries in a zip, which is not checked against anything. Where its manifest lies beside
 * it, the device code of the libraries that it calls bundled is left out.
 */
enum sidecar_status sdc_survey_zip(
	struct sdc_survey *survey, const struct sdc_input *zip, struct sdc_report *report);

void sdc_survey_free(struct sdc_survey *survey);

/* Whether @name ends as that of a cubin, fatbin or PTX file does. */
bool sdc_is_code_name(const char *name);

/* The same for a Windows or macOS binary. */
bool sdc_is_foreign_name(const char *name);

/* The highest version of @family, such as "GLIBCXX", that any file asks for; or NULL. */
const char *sdc_survey_floor(const struct sdc_survey *survey, const char *family);

/* The newest CUDA version that built the code of @file, or of any file for NULL; or 0. */
unsigned sdc_code_toolkit(const struct sdc_code *code, const char *file);

/* The newest CUDA version that any file links to; and the newer of that and the toolkit. Or 0. */
unsigned sdc_survey_linked(const struct sdc_survey *survey);
unsigned sdc_survey_toolkit(const struct sdc_survey *survey);

#endif
