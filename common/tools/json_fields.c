/* Typed fields of receipts, policies and suites. */
#include "common/tools/json_fields.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define DOCUMENT_LIMIT (4 * MIB)

cJSON *sdc_fields_load(struct sdc_fields *fields)
{
	struct sdc_text text = { 0 };
	cJSON *root = NULL;

	fields->status = sdc_read_file(fields->file, DOCUMENT_LIMIT, &text, fields->report);
	if (fields->status == SIDECAR_OK)
		fields->status = sdc_json_parse(
			&text, fields->file, SIDECAR_UNREADABLE_INPUT, &root, fields->report);
	sdc_text_free(&text);
	return root;
}

void sdc_fields_refuse(struct sdc_fields *fields, const char *format, ...)
{
	struct sdc_finding_part cause, fix;
	va_list arguments;

	if (fields->status != SIDECAR_OK)
		return;
	va_start(arguments, format);
	sdc_format_finding(&cause, &fix, format, arguments);
	va_end(arguments);
	fields->status = sdc_fail(fields->report, SIDECAR_UNREADABLE_INPUT, fields->file,
		"%s" SDC_FIX "%s", cause.text, fix.text);
}

static bool is_listed(const char *word, const char *words)
{
	while (*words) {
		size_t length = strcspn(words, " ");

		if (length == strlen(word) && memcmp(words, word, length) == 0)
			return true;
		words += length + (words[length] == ' ');
	}
	return false;
}

void sdc_fields_allow(
	struct sdc_fields *fields, const cJSON *object, const char *what, const char *known)
{
	const cJSON *item;

	if (!cJSON_IsObject(object)) {
		sdc_fields_refuse(fields,
			"%s is missing or is no object" SDC_FIX "give it the keys %s", what, known);
		return;
	}
	cJSON_ArrayForEach (item, object) {
		if (!is_listed(item->string, known))
			sdc_fields_refuse(fields,
				"%s has the unknown key \"%.100s\"" SDC_FIX "the keys are %s", what,
				item->string, known);
	}
}

void sdc_fields_format(struct sdc_fields *fields, const cJSON *object, const char *format)
{
	const char *found = cJSON_GetStringValue(sdc_field(object, "format"));

	if (!found || strcmp(found, format) != 0)
		sdc_fields_refuse(fields,
			"it does not say \"format\": \"%s\"" SDC_FIX
			"add that, or name the right file",
			format);
	if (sdc_field_whole(fields, object, "format_version", 1, UINT32_MAX) != 1)
		sdc_fields_refuse(fields,
			"its format_version is not 1" SDC_FIX "use a later sidecar to read it");
}

const cJSON *sdc_field(const cJSON *object, const char *key)
{
	const cJSON *item =
		cJSON_IsObject(object) ? cJSON_GetObjectItemCaseSensitive(object, key) : NULL;

	return cJSON_IsNull(item) ? NULL : item;
}

/* Gives @item if it @fits and nothing has been refused. */
static const cJSON *require(struct sdc_fields *fields, const cJSON *item, const char *key,
	bool fits, const char *wanted)
{
	if (!item)
		sdc_fields_refuse(
			fields, "\"%.100s\" is missing" SDC_FIX "add it, as %s", key, wanted);
	else if (!fits)
		sdc_fields_refuse(
			fields, "\"%.100s\" has the wrong value" SDC_FIX "make it %s", key, wanted);
	return fields->status == SIDECAR_OK ? item : NULL;
}

const char *sdc_field_text(struct sdc_fields *fields, const cJSON *object, const char *key)
{
	const cJSON *item = sdc_field(object, key);

	item = require(fields, item, key, cJSON_IsString(item), "a string");
	return item ? item->valuestring : "";
}

void sdc_field_copy(
	struct sdc_fields *fields, const cJSON *object, const char *key, char *out, size_t size)
{
	if ((size_t)snprintf(out, size, "%s", sdc_field_text(fields, object, key)) >= size)
		sdc_fields_refuse(
			fields, "\"%s\" is over %zu bytes" SDC_FIX "shorten it", key, size - 1);
}

bool sdc_field_flag(struct sdc_fields *fields, const cJSON *object, const char *key)
{
	const cJSON *item = sdc_field(object, key);

	return cJSON_IsTrue(require(fields, item, key, cJSON_IsBool(item), "true or false"));
}

double sdc_field_real(struct sdc_fields *fields, const cJSON *object, const char *key)
{
	const cJSON *item = sdc_field(object, key);

	item = require(fields, item, key, item && cJSON_IsNumber(item) && item->valuedouble >= 0,
		"a number, 0 or more");
	return item ? item->valuedouble : 0;
}

unsigned sdc_field_whole(struct sdc_fields *fields, const cJSON *object, const char *key,
	unsigned least, unsigned most)
{
	const cJSON *item = sdc_field(object, key);
	double value = item && cJSON_IsNumber(item) ? item->valuedouble : -1;
	char wanted[64];

	snprintf(wanted, sizeof(wanted), "a whole number from %u to %u", least, most);
	item = require(fields, item, key,
		value >= least && value <= most && value == (double)(unsigned)value, wanted);
	return item ? (unsigned)value : 0;
}

struct sdc_digest sdc_field_digest(struct sdc_fields *fields, const cJSON *object, const char *key)
{
	const cJSON *item = sdc_field(object, key);
	const char *text = cJSON_GetStringValue(item);
	struct sdc_digest digest = { { 0 } };

	require(fields, item, key, text && sdc_digest_parse(text, strlen(text), &digest),
		"64 hexadecimal digits");
	return digest;
}

const cJSON *sdc_field_list(struct sdc_fields *fields, const cJSON *object, const char *key)
{
	const cJSON *item = sdc_field(object, key);

	return require(fields, item, key, cJSON_IsArray(item), "a list");
}

const cJSON *sdc_field_texts(struct sdc_fields *fields, const cJSON *object, const char *key)
{
	const cJSON *list = sdc_field(object, key), *item;
	bool fits = cJSON_IsArray(list);

	cJSON_ArrayForEach (item, list)
		fits = fits && cJSON_IsString(item) && item->valuestring[0];
	return list ? require(fields, list, key, fits, "a list of strings that are not empty")
		    : NULL;
}

unsigned sdc_field_choice(
	struct sdc_fields *fields, const cJSON *object, const char *key, const char *const *words)
{
	const cJSON *item = sdc_field(object, key);
	const char *text = cJSON_GetStringValue(item);
	char wanted[200] = "";

	for (unsigned i = 0; words[i]; i++) {
		size_t used = strlen(wanted);

		if (text && strcmp(text, words[i]) == 0)
			return i;
		snprintf(wanted + used, sizeof(wanted) - used, "%s\"%s\"", i ? " or " : "",
			words[i]);
	}
	require(fields, item, key, false, wanted);
	return 0;
}

void *sdc_fields_grow(struct sdc_fields *fields, void *array, size_t count, size_t item_size)
{
	void *room = fields->status == SIDECAR_OK ? sdc_grow(array, count, item_size) : NULL;

	if (!room && fields->status == SIDECAR_OK)
		fields->status = sdc_fail_memory(fields->report);
	return room;
}

bool sdc_texts_have(const cJSON *texts, const char *text)
{
	const cJSON *item;

	cJSON_ArrayForEach (item, texts) {
		if (cJSON_IsString(item) && strcmp(item->valuestring, text) == 0)
			return true;
	}
	return false;
}
