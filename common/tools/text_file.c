/* Text files as editors and shells save them. */
#include "common/tools/text_file.h"

#include <string.h>

enum encoding { UTF_8, UTF_16_LITTLE, UTF_16_BIG };

/* Without a byte order mark it goes by the first character, which is ASCII in all that we read. */
static enum encoding encoding_of(const unsigned char *bytes, size_t size)
{
	if (size < 2)
		return UTF_8;
	if ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1]))
		return UTF_16_LITTLE;
	if ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1]))
		return UTF_16_BIG;
	return UTF_8;
}

static uint32_t unit_at(const unsigned char *bytes, enum encoding encoding)
{
	return (uint32_t)bytes[encoding == UTF_16_LITTLE] << 8 | bytes[encoding == UTF_16_BIG];
}

static void append_utf8(struct sdc_text *text, uint32_t code)
{
	static const unsigned char first[] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t more = (size_t)(code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
	unsigned char bytes[4] = { (unsigned char)(first[more] | code >> (6 * more)) };

	for (size_t i = 1; i <= more; i++)
		bytes[i] = (unsigned char)(0x80 | (code >> (6 * (more - i)) & 0x3f));
	sdc_text_append(text, bytes, more + 1);
}

/* Not iconv(), whose UTF-16 is a module that small systems leave out. */
static bool append_utf16(
	struct sdc_text *text, const unsigned char *bytes, size_t size, enum encoding encoding)
{
	for (size_t at = 0; at + 2 <= size; at += 2) {
		uint32_t code = unit_at(bytes + at, encoding);
		uint32_t next = at + 4 <= size ? unit_at(bytes + at + 2, encoding) : 0;

		if ((code & 0xfc00) == 0xd800 && (next & 0xfc00) == 0xdc00) {
			code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
			at += 2;
		} else if ((code & 0xf800) == 0xd800) {
			return false;
		}
		append_utf8(text, code);
	}
	return size % 2 == 0;
}

bool sdc_lines_decode(const void *bytes, size_t size, struct sdc_text *text)
{
	enum encoding encoding = encoding_of(bytes, size);
	size_t kept = text->length;

	sdc_text_append(text, "", 0);
	if (encoding == UTF_8)
		sdc_text_append(text, bytes, size);
	else if (!append_utf16(text, bytes, size, encoding))
		return false;
	if (text->failed)
		return true;
	if (strlen(text->data) != text->length)
		return false;
	for (const char *at = text->data + kept; *at;) {
		bool starts_line = kept == 0 || text->data[kept - 1] == '\n';

		/* Files that were joined have a mark on a later line too. */
		if (starts_line && sdc_starts_with(at, SDC_BYTE_ORDER_MARK)) {
			at += strlen(SDC_BYTE_ORDER_MARK);
		} else if (*at == '\r') {
			at += at[1] == '\n' ? 2 : 1;
			text->data[kept++] = '\n';
		} else {
			text->data[kept++] = *at++;
		}
	}
	text->data[kept] = '\0';
	text->length = kept;
	return true;
}

char *sdc_lines_next(char **rest)
{
	char *line = strsep(rest, "\n");
	size_t length;

	line += strspn(line, " \t");
	for (length = strlen(line); length > 0 && strchr(" \t", line[length - 1]); length--)
		line[length - 1] = '\0';
	return line;
}
