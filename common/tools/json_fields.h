/*
 * Reads the fields of a JSON document without a check after each step. The first thing that is
 * wrong is reported, and from then on every call gives an empty value.
 */
#ifndef SDC_COMMON_TOOLS_JSON_FIELDS_H
#define SDC_COMMON_TOOLS_JSON_FIELDS_H

#include "common/digest.h"
#include "common/tools/json.h"

struct sdc_fields {
	const char *file;
	struct sdc_report *report;
	enum sidecar_status status;
};

/* Reads and parses the file, for the caller to delete. NULL on failure. */
cJSON *sdc_fields_load(struct sdc_fields *fields);

/* Reports SIDECAR_UNREADABLE_INPUT as sdc_report_add() does, unless an error came before. */
SDC_PRINTF(2, 3) void sdc_fields_refuse(struct sdc_fields *fields, const char *format, ...);

/* Requires an object whose keys are all in @known, a list separated by spaces. */
void sdc_fields_allow(
	struct sdc_fields *fields, const cJSON *object, const char *what, const char *known);

/* Requires "format" to be @format, and "format_version" to be 1. */
void sdc_fields_format(struct sdc_fields *fields, const cJSON *object, const char *format);

/* The value, if the key is there and not null. */
const cJSON *sdc_field(const cJSON *object, const char *key);

/* Each of these requires its key. None of the strings is ever NULL. */
const char *sdc_field_text(struct sdc_fields *fields, const cJSON *object, const char *key);
void sdc_field_copy(
	struct sdc_fields *fields, const cJSON *object, const char *key, char *out, size_t size);
bool sdc_field_flag(struct sdc_fields *fields, const cJSON *object, const char *key);
double sdc_field_real(struct sdc_fields *fields, const cJSON *object, const char *key);
unsigned sdc_field_whole(struct sdc_fields *fields, const cJSON *object, const char *key,
	unsigned least, unsigned most);
struct sdc_digest sdc_field_digest(struct sdc_fields *fields, const cJSON *object, const char *key);
const cJSON *sdc_field_list(struct sdc_fields *fields, const cJSON *object, const char *key);

/* A list of strings, of which none is empty. NULL if the key is absent. */
const cJSON *sdc_field_texts(struct sdc_fields *fields, const cJSON *object, const char *key);

/* The index of the value in the NULL-terminated @words. */
unsigned sdc_field_choice(
	struct sdc_fields *fields, const cJSON *object, const char *key, const char *const *words);

/* Like sdc_grow(), but also returns NULL after an error. */
void *sdc_fields_grow(struct sdc_fields *fields, void *array, size_t count, size_t item_size);

/* Whether the list of strings @texts, which may be NULL, has @text. */
bool sdc_texts_have(const cJSON *texts, const char *text);

#endif
