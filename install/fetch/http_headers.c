#include "install/fetch/http_headers.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

/* Reads a number of up to 18 digits, and then the text @after. */
static bool take_number(const char **text, uint64_t *number, const char *after)
{
	size_t digits = strspn(*text, SDC_DIGITS);

	if (digits == 0 || digits > 18 || !sdc_starts_with(*text + digits, after))
		return false;
	*number = strtoull(*text, NULL, 10);
	*text += digits + strlen(after);
	return true;
}

static const char *value_of(const char *line, const char *name)
{
	size_t length = strlen(name);

	return strncasecmp(line, name, length) == 0 ? line + length + strspn(line + length, " \t")
						    : NULL;
}

static bool parse_range(const char *text, struct sdc_http_response *range)
{
	uint64_t last;

	text = value_of(text, "bytes");
	if (!text || !take_number(&text, &range->first, "-") || !take_number(&text, &last, "/") ||
		!take_number(&text, &range->size, ""))
		return false;
	range->partial = true;
	range->end = last + 1;
	return range->first <= last && last < range->size;
}

/* It is a number of seconds or a date. */
static int64_t parse_retry_after(const struct sdc_curl *curl, const char *text)
{
	uint64_t seconds = 0;
	time_t when;

	if (take_number(&text, &seconds, ""))
		return (int64_t)MIN(seconds, INT32_MAX) * 1000;
	when = curl->getdate(text, NULL);
	return when > time(NULL) ? (int64_t)(when - time(NULL)) * 1000 : 0;
}

/* Hosts also put character sets and other words there, which change no byte. */
static const char *parse_encoding(const char *text)
{
	static const char *const names[] = { "gzip", "x-gzip", "deflate", "br", "zstd" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (value_of(text, names[i]))
			return names[i];
	}
	return NULL;
}

void sdc_http_headers_add(struct sdc_http_headers *headers, const struct sdc_curl *curl,
	const char *bytes, size_t size)
{
	const char *value;
	char line[128];

	snprintf(line, sizeof(line), "%.*s", (int)MIN(size, sizeof(line) - 1), bytes);
	/* A proxy's answer comes first, with headers of its own. */
	if (sdc_starts_with(line, "HTTP/")) {
		*headers = (struct sdc_http_headers){ 0 };
	} else if ((value = value_of(line, "content-range:"))) {
		headers->has_range = parse_range(value, &headers->range);
	} else if ((value = value_of(line, "content-length:"))) {
		take_number(&value, &headers->length, "");
	} else if ((value = value_of(line, "retry-after:"))) {
		headers->has_retry_after = true;
		headers->retry_after_ms = parse_retry_after(curl, value);
	} else if (value_of(line, "proxy-authenticate:")) {
		headers->has_challenge = true;
	} else if ((value = value_of(line, "content-encoding:"))) {
		headers->encoding = parse_encoding(value);
	} else if ((value = value_of(line, "content-type:"))) {
		headers->is_page = value_of(value, "text/html");
	}
}
