#include "common/tools/json.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PATH_SIZE 400

/* A file with this many values too many is still parsed, to say how it differs. */
#define SPARE_VALUES 100000

/* The largest double has this many digits before the point. */
#define MAX_DIGITS (DBL_MAX_10_EXP + 1)

/*
 * Counts the digits of the number at @text from its first to its last that is not 0, and copies as
 * many as fit.
 */
static size_t significant_digits(const char *text, char digits[MAX_DIGITS])
{
	size_t seen = 0, count = 0;

	for (; *text && strchr("-." SDC_DIGITS, *text); text++) {
		if (*text < '0' || (*text == '0' && seen == 0))
			continue;
		if (seen < MAX_DIGITS)
			digits[seen] = *text;
		seen++;
		count = *text == '0' ? count : seen;
	}
	return count;
}

/* Whether the double for the number at @text is an integer that has other digits, or infinite. */
static bool rounds_to_integer(const char *text)
{
	char written[MAX_DIGITS], held[MAX_DIGITS], printed[MAX_DIGITS + 16];
	size_t count = significant_digits(text, written);
	double value = strtod(text, NULL);

	if (count == 0 || (value > -0x1p53 && value < 0x1p53 && value != (double)(int64_t)value))
		return false;
	if (count <= DBL_DIG || count > MAX_DIGITS)
		return count > MAX_DIGITS || value == 0 || fabs(value) > DBL_MAX;
	snprintf(printed, sizeof(printed), "%.*e", (int)count - 1, value);
	return significant_digits(printed, held) != count || memcmp(written, held, count) != 0;
}

/* cJSON accepts whatever strtod() does, such as 01 and 1., which other parsers refuse. */
static bool is_json_number(const char *text)
{
	size_t digits;

	text += *text == '-';
	digits = strspn(text, SDC_DIGITS);
	if (digits == 0 || (digits > 1 && *text == '0'))
		return false;
	return text[digits] != '.' || strspn(text + digits + 1, SDC_DIGITS) > 0;
}

/* Moves *at to the quote that ends a string, or to a problem in it, which it returns. */
static const char *skip_string(const char **at)
{
	for ((*at)++; **at != '"';) {
		uint32_t code;
		size_t length = sdc_utf8_decode(*at, &code);

		if (length == 0)
			return "a byte that is not UTF-8";
		if (code < ' ')
			return "a control character";
		/* cJSON ends the string at either of these, which would hide the rest of it. */
		if (code == '\\' && sdc_starts_with(*at, "\\u0000"))
			return "a NUL in a string";
		if (code == '\\' && (*at)[1] == 'u' && strspn(*at + 2, SDC_HEX_DIGITS) < 4)
			return "\\u without four hexadecimal digits";
		*at += code == '\\' ? 2 : length;
	}
	return NULL;
}

/*
 * Scans text that cJSON has accepted for what other parsers would refuse or read differently, since
 * a manifest must mean the same to all of them. Returns the problem, with *at at it, or NULL.
 */
static const char *find_misread(const char **at)
{
	for (; **at; (*at)++) {
		const char *problem = NULL;

		if (**at == '"') {
			problem = skip_string(at);
		} else if (strchr("-" SDC_DIGITS, **at)) {
			if (!is_json_number(*at))
				return "a number that is not spelt as JSON has it";
			if (rounds_to_integer(*at))
				return "a number that a double cannot hold";
			*at += strspn(*at, "+-.eE" SDC_DIGITS) - 1;
		} else if ((unsigned char)**at >= 0x80) {
			problem = "a second byte order mark";
		} else if (**at < ' ' && !strchr("\t\n\r", **at)) {
			problem = "a control character";
		}
		if (problem)
			return problem;
	}
	return NULL;
}

/* Returns a key that @object has twice, or NULL. It sorts them, since an object may be huge. */
static const char *repeated_key(const cJSON *object, bool *no_memory)
{
	const char **keys = calloc((size_t)cJSON_GetArraySize(object) + 1, sizeof(*keys));
	const char *found = NULL;
	const cJSON *item;
	size_t count = 0;

	if (!keys) {
		*no_memory = true;
		return NULL;
	}
	cJSON_ArrayForEach (item, object)
		keys[count++] = item->string;
	qsort(keys, count, sizeof(*keys), sdc_compare_strings);
	for (size_t i = 1; !found && i < count; i++) {
		if (strcmp(keys[i - 1], keys[i]) == 0)
			found = keys[i];
	}
	free(keys);
	return found;
}

/* Parsers disagree about which value of a repeated key counts. This gives such a key's @path. */
static bool find_repeat(const cJSON *parent, char path[PATH_SIZE], bool *no_memory)
{
	const char *twice = cJSON_IsObject(parent) ? repeated_key(parent, no_memory) : NULL;
	size_t used = strlen(path);
	const cJSON *item;

	cJSON_ArrayForEach (item, parent) {
		snprintf(path + used, PATH_SIZE - used, "%s%s", used && item->string ? "." : "",
			item->string ? item->string : "[]");
		if ((twice && item->string == twice) || find_repeat(item, path, no_memory))
			return true;
	}
	return false;
}

static const char *syntax_problem(const char *start, const char *at)
{
	cJSON *value;

	if (start[strspn(start, " \t\r\n")] == '\0')
		return "there is no JSON in it";
	value = cJSON_ParseWithOpts(start, NULL, false);
	cJSON_Delete(value);
	if (value)
		return "text after the end of the JSON";
	return *at ? "not valid JSON" : "not valid JSON: it ends too early";
}

enum sidecar_status sdc_json_parse(const struct sdc_text *text, const char *file,
	enum sidecar_status invalid, cJSON **json, struct sdc_report *report)
{
	const char *start = text->data + sdc_byte_order_mark_length(text->data);
	const char *at = start + strlen(start), *problem = "a NUL byte (is it saved as UTF-16?)";
	bool repeated, no_memory = false;
	char path[PATH_SIZE] = "";
	size_t line = 1, column = 1;

	*json = NULL;
	if (at == text->data + text->length) {
		/* errno is the only way to tell a failed allocation in cJSON from bad syntax. */
		errno = 0;
		*json = cJSON_ParseWithOpts(start, &at, true);
		if (!*json && errno == ENOMEM)
			return sdc_fail_memory(report);
		problem = *json ? NULL : syntax_problem(start, at);
	}
	if (!problem) {
		at = start;
		problem = find_misread(&at);
	}
	repeated = !problem && find_repeat(*json, path, &no_memory);
	if (!problem && !repeated && !no_memory)
		return SIDECAR_OK;
	cJSON_Delete(*json);
	*json = NULL;
	if (repeated)
		return sdc_fail(report, invalid, file,
			"the key %s is repeated" SDC_FIX "restore or correct the file", path);
	if (!problem)
		return sdc_fail_memory(report);
	for (; start < at; start++) {
		line += *start == '\n';
		column = *start == '\n' ? 1 : column + ((*start & 0xc0) != 0x80);
	}
	return sdc_fail(report, invalid, file,
		"line %zu, column %zu: %s" SDC_FIX "restore or correct the file", line, column,
		problem);
}

/* One of these stands before each value but the first, and some may be within strings. */
static size_t count_separators(const char *text)
{
	size_t count = 0;

	for (; text && (text = strpbrk(text, ",[{")); text++)
		count++;
	return count;
}

/* At least as many as count_separators() finds in the text of @item. */
static size_t most_separators(const cJSON *item)
{
	size_t count = 2 + count_separators(item->string) + count_separators(item->valuestring);

	for (item = item->child; item; item = item->next)
		count += most_separators(item);
	return count;
}

bool sdc_json_is_far_larger(const struct sdc_text *text, const cJSON *expected)
{
	size_t count = count_separators(text->data);

	return count > SPARE_VALUES && count - SPARE_VALUES > most_separators(expected);
}

static bool describe_values(
	const cJSON *expected, const cJSON *found, const char *path, char *how, size_t size)
{
	char *want = cJSON_PrintUnformatted(expected), *got = cJSON_PrintUnformatted(found);

	snprintf(how, size, "%s is %.120s, not %.120s", path[0] ? path : "the top level",
		got ? got : "?", want ? want : "?");
	cJSON_free(want);
	cJSON_free(got);
	return true;
}

static bool differs(
	const cJSON *expected, const cJSON *found, const char *path, char *how, size_t size);

static bool objects_differ(
	const cJSON *expected, const cJSON *found, const char *path, char *how, size_t size)
{
	const char *dot = path[0] ? "." : "";
	char inner[PATH_SIZE];
	const cJSON *item;

	cJSON_ArrayForEach (item, expected) {
		const cJSON *other = cJSON_GetObjectItemCaseSensitive(found, item->string);

		snprintf(inner, sizeof(inner), "%s%s%s", path, dot, item->string);
		if (!other) {
			snprintf(how, size, "%s is missing", inner);
			return true;
		}
		if (differs(item, other, inner, how, size))
			return true;
	}
	cJSON_ArrayForEach (item, found) {
		if (cJSON_GetObjectItemCaseSensitive(expected, item->string))
			continue;
		snprintf(how, size, "%s%s%s is not expected", path, dot, item->string);
		return true;
	}
	return false;
}

static bool arrays_differ(
	const cJSON *expected, const cJSON *found, const char *path, char *how, size_t size)
{
	const cJSON *want = expected->child, *got = found->child;
	char inner[PATH_SIZE];

	for (size_t i = 0; want && got; want = want->next, got = got->next, i++) {
		const char *name = cJSON_GetStringValue(cJSON_GetObjectItem(want, "name"));

		if (name)
			snprintf(inner, sizeof(inner), "%s[%s]", path, name);
		else
			snprintf(inner, sizeof(inner), "%s[%zu]", path, i);
		if (differs(want, got, inner, how, size))
			return true;
	}
	if (!want && !got)
		return false;
	snprintf(how, size, "%s has %d entries, not %d", path, cJSON_GetArraySize(found),
		cJSON_GetArraySize(expected));
	return true;
}

static bool differs(
	const cJSON *expected, const cJSON *found, const char *path, char *how, size_t size)
{
	bool same;

	if (cJSON_IsObject(expected) && cJSON_IsObject(found))
		return objects_differ(expected, found, path, how, size);
	if (cJSON_IsArray(expected) && cJSON_IsArray(found))
		return arrays_differ(expected, found, path, how, size);
	/* The builder keeps numbers as raw text, and cJSON_Compare() has a tolerance. */
	if (cJSON_IsRaw(expected))
		same = cJSON_IsNumber(found) &&
			found->valuedouble == strtod(expected->valuestring, NULL);
	else if (cJSON_IsNumber(expected))
		same = cJSON_IsNumber(found) && found->valuedouble == expected->valuedouble;
	else
		same = cJSON_Compare(expected, found, true);
	return !same && describe_values(expected, found, path, how, size);
}

bool sdc_json_differs(const cJSON *expected, const cJSON *found, char *how, size_t size)
{
	return differs(expected, found, "", how, size);
}

struct sdc_json sdc_json_new(void)
{
	cJSON *root = cJSON_CreateObject();

	return (struct sdc_json){ .root = root, .failed = !root };
}

cJSON *sdc_json_add(struct sdc_json *json, cJSON *parent, const char *key, cJSON *item)
{
	if (key ? cJSON_AddItemToObject(parent, key, item) : cJSON_AddItemToArray(parent, item))
		return item;
	cJSON_Delete(item);
	json->failed = true;
	return NULL;
}

cJSON *sdc_json_object(struct sdc_json *json, cJSON *parent, const char *key)
{
	return sdc_json_add(json, parent, key, cJSON_CreateObject());
}

cJSON *sdc_json_array(struct sdc_json *json, cJSON *parent, const char *key)
{
	return sdc_json_add(json, parent, key, cJSON_CreateArray());
}

void sdc_json_string(struct sdc_json *json, cJSON *parent, const char *key, const char *value)
{
	sdc_json_add(json, parent, key, cJSON_CreateString(value));
}

/* Numbers are formatted here, because cJSON's format differs between its versions. */
void sdc_json_integer(struct sdc_json *json, cJSON *parent, const char *key, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	sdc_json_add(json, parent, key, cJSON_CreateRaw(text));
}

void sdc_json_real(struct sdc_json *json, cJSON *parent, const char *key, double value)
{
	char text[32];

	for (int digits = 1; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	sdc_json_add(json, parent, key, cJSON_CreateRaw(text));
}

void sdc_json_finish(struct sdc_json *json, struct sdc_text *text)
{
	char *printed = json->failed ? NULL : cJSON_Print(json->root);

	cJSON_Delete(json->root);
	json->root = NULL;
	if (!printed) {
		text->failed = true;
		return;
	}
	sdc_text_append(text, printed, strlen(printed));
	sdc_text_append(text, "\n", 1);
	cJSON_free(printed);
}
