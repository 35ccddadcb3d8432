/* UTF-8, quoting, and a string that grows. */
#include "common/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t sdc_utf8_decode(const char *text, uint32_t *code)
{
	static const uint32_t smallest[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length;

	*code = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	*code &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (bytes[i] & 0x3fU);
	}
	if (*code < smallest[length] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return length;
}

size_t sdc_byte_order_mark_length(const char *text)
{
	return sdc_starts_with(text, "\xef\xbb\xbf") ? 3 : 0;
}

bool sdc_is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code < 0xa0);
}

bool sdc_is_ascii(const char *text)
{
	while (*text && (unsigned char)*text < 0x80)
		text++;
	return *text == '\0';
}

/* Unicode's own line ends, and the marks that make text be shown in another order. */
static bool moves_text(uint32_t code)
{
	return (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void sdc_printable(char *out, size_t size, const char *text)
{
	size_t used = 0;

	while (*text) {
		uint32_t code;
		size_t length = sdc_utf8_decode(text, &code);
		bool plain = length > 0 && !sdc_is_control(code) && !moves_text(code);

		if (used + (plain ? length : 4) >= size)
			break;
		if (plain) {
			memcpy(out + used, text, length);
			used += length;
			text += length;
		} else {
			used += (size_t)snprintf(out + used, 5, "\\x%02x", (unsigned char)*text++);
		}
	}
	out[used] = '\0';
}

bool sdc_starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool sdc_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);

	return length >= strlen(suffix) && strcmp(text + length - strlen(suffix), suffix) == 0;
}

int sdc_compare_strings(const void *a, const void *b)
{
	return strcmp(*(const char *const *)a, *(const char *const *)b);
}

bool sdc_made_of(const char *text, const char *allowed)
{
	return text[0] != '\0' && text[strspn(text, allowed)] == '\0';
}

void sdc_text_append(struct sdc_text *text, const void *bytes, size_t size)
{
	if (text->failed)
		return;
	if (!text->data || size >= text->capacity - text->length) {
		size_t capacity = 2 * text->capacity + size + 64;
		char *data = realloc(text->data, capacity);

		if (!data) {
			text->failed = true;
			return;
		}
		text->data = data;
		text->capacity = capacity;
	}
	memcpy(text->data + text->length, bytes, size);
	text->length += size;
	text->data[text->length] = '\0';
}

void sdc_text_printf(struct sdc_text *text, const char *format, ...)
{
	va_list arguments;
	char *piece;
	int length;

	va_start(arguments, format);
	length = vasprintf(&piece, format, arguments);
	va_end(arguments);
	if (length < 0) {
		text->failed = true;
		return;
	}
	sdc_text_append(text, piece, (size_t)length);
	free(piece);
}

void sdc_text_c_string(struct sdc_text *text, const char *value)
{
	sdc_text_append(text, "\"", 1);
	for (; *value; value++) {
		unsigned char byte = (unsigned char)*value;

		/* Octal keeps the bytes whatever the compiler's character set; ?? is a trigraph. */
		if (byte < 0x20 || byte >= 0x7f)
			sdc_text_printf(text, "\\%03o", byte);
		else if (strchr("\"\\?", byte))
			sdc_text_printf(text, "\\%c", byte);
		else
			sdc_text_append(text, value, 1);
	}
	sdc_text_append(text, "\"", 1);
}

void sdc_text_shell_word(struct sdc_text *text, const char *value)
{
	if (sdc_made_of(value, SDC_LETTERS SDC_DIGITS "+,-./:@_")) {
		sdc_text_append(text, value, strlen(value));
		return;
	}
	sdc_text_append(text, "'", 1);
	for (; *value; value++) {
		if (*value == '\'')
			sdc_text_append(text, "'\\''", 4);
		else
			sdc_text_append(text, value, 1);
	}
	sdc_text_append(text, "'", 1);
}

void sdc_text_free(struct sdc_text *text)
{
	free(text->data);
	*text = (struct sdc_text){ 0 };
}

void *sdc_grow(void *array, size_t count, size_t item_size)
{
	/* The capacity is not stored: it is the power of two at or above the count. */
	if (count & (count - 1))
		return array;
	return reallocarray(array, count ? 2 * count : 1, item_size);
}
