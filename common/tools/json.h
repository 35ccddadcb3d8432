/* JSON through cJSON: strict when reading, and the same on every machine when writing. */
#ifndef SDC_COMMON_TOOLS_JSON_H
#define SDC_COMMON_TOOLS_JSON_H

#include <cJSON.h>

#include "common/report.h"
#include "common/text.h"

/*
 * Parses a whole file's text, which may start with a byte order mark. It refuses what two parsers
 * could read differently: a repeated key, text after the value, a NUL, bytes that are not UTF-8,
 * and a number that overflows a double or that a double would round to an integer. Bad text is
 * reported with the status @invalid, its line and its column.
 */
enum sidecar_status sdc_json_parse(const struct sdc_text *text, const char *file,
	enum sidecar_status invalid, cJSON **json, struct sdc_report *report);

/*
 * Whether @text could hold far more values than @expected. A parsed value takes 40 times the memory
 * of its text, so ask this before parsing a file that only needs to equal @expected.
 */
bool sdc_json_is_far_larger(const struct sdc_text *text, const cJSON *expected);

/* Describes the first place where @found is not @expected. */
bool sdc_json_differs(const cJSON *expected, const cJSON *found, char *how, size_t size);

/*
 * Builds a tree without a check after each step: once memory runs out @failed is set, and adding to
 * the NULL that came back does nothing. A NULL @key appends to an array.
 */
struct sdc_json {
	cJSON *root;
	bool failed;
};

/* Starts with an empty object as the root. */
struct sdc_json sdc_json_new(void);
cJSON *sdc_json_add(struct sdc_json *json, cJSON *parent, const char *key, cJSON *item);
cJSON *sdc_json_object(struct sdc_json *json, cJSON *parent, const char *key);
cJSON *sdc_json_array(struct sdc_json *json, cJSON *parent, const char *key);
void sdc_json_string(struct sdc_json *json, cJSON *parent, const char *key, const char *value);
void sdc_json_integer(struct sdc_json *json, cJSON *parent, const char *key, uint64_t value);
void sdc_json_real(struct sdc_json *json, cJSON *parent, const char *key, double value);

/* Appends the tree and a newline to @text, and frees the tree. */
void sdc_json_finish(struct sdc_json *json, struct sdc_text *text);

#endif
