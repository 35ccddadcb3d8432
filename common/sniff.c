/* Tells what a file is from its first bytes. */
#include "common/sniff.h"

#include <string.h>

#include "common/file.h"

struct magic {
	const char *start, *what;
};

#define WEB_PAGE "an HTML page, such as a server's error or sign-in page"
#define XML "XML, such as a server's error message"
#define JSON_ERROR "JSON, such as a server's error message"

bool sdc_sniff_http(const void *bytes, size_t size)
{
	char head[sizeof("HTTP/1.1 200")] = "";
	const char *code = head + strlen("HTTP/");

	memcpy(head, bytes, MIN(size, sizeof(head) - 1));
	code += strspn(code, "." SDC_DIGITS);
	return sdc_starts_with(head, "HTTP/") && *code == ' ' && strspn(code + 1, SDC_DIGITS) == 3;
}

bool sdc_is_split_name(const char *name)
{
	const char *ending = strrchr(sdc_base_name(name), '.');

	return ending && strlen(ending) == strlen(".001") && strchr("0zZ", ending[1]) &&
		sdc_made_of(ending + 2, SDC_DIGITS);
}

const char *sdc_sniff_stand_in(const void *bytes, size_t size)
{
	static const struct magic magics[] = {
		{ "version https://git-lfs", "a Git LFS pointer (run `git lfs pull`)" },
		{ "<!doctype html", WEB_PAGE },
		{ "<html", WEB_PAGE },
		{ "<head", WEB_PAGE },
		{ "<?xml", XML },
		{ "<Error>", XML },
		{ "Not Found", "a server's \"Not Found\" message" },
		{ "404: Not Found", "a server's \"Not Found\" message" },
	};
	char head[SDC_SNIFF_SIZE + 1] = "";
	const char *text = head;

	if (size == 0)
		return "an empty file";
	memcpy(head, bytes, MIN(size, (size_t)SDC_SNIFF_SIZE));
	text += sdc_byte_order_mark_length(text);
	text += strspn(text, " \t\r\n");
	for (size_t i = 0; i < ARRAY_LEN(magics); i++) {
		if (strncasecmp(text, magics[i].start, strlen(magics[i].start)) == 0)
			return magics[i].what;
	}
	if (text[0] == '{' && (strstr(text, "\"message\"") || strstr(text, "\"error")))
		return JSON_ERROR;
	return sdc_sniff_http(bytes, size) ? SDC_SAVED_HTTP : NULL;
}

const char *sdc_sniff_format(const void *bytes, size_t size)
{
	static const struct magic magics[] = {
		{ "PK\3\4", "a zip archive" },
		{ "PK\7\10PK\3\4", SDC_SPLIT_PART },
		{ "PK\5\6", "an empty zip archive" },
		{ "\x1f\x8b", "a gzip file" },
		{ "\3757zXZ", "an xz file" },
		{ "\x28\xb5\x2f\xfd", "a zstd file" },
		{ "7z\xbc\xaf", "a 7-Zip archive" },
		{ "Rar!\x1a", "a RAR archive" },
		{ "\177ELF", "an ELF binary" },
		{ "MZ\x90", "a Windows binary" },
	};

	for (size_t i = 0; i < ARRAY_LEN(magics); i++) {
		size_t length = strlen(magics[i].start);

		if (size >= length && memcmp(bytes, magics[i].start, length) == 0)
			return magics[i].what;
	}
	return NULL;
}

static const char *sniff(const void *bytes, size_t size)
{
	const unsigned char *head = bytes;
	const char *what = sdc_sniff_stand_in(bytes, size);
	bool text = true, zeros = true;

	if (!what)
		what = sdc_sniff_format(bytes, size);
	if (what)
		return what;
	for (size_t i = 0; i < MIN(size, (size_t)SDC_SNIFF_SIZE); i++) {
		text = text && (head[i] >= ' ' || (head[i] >= '\t' && head[i] <= '\r'));
		zeros = zeros && head[i] == 0;
	}
	if (zeros)
		return "a file that starts with zeros, as an unfinished download does";
	return text ? "text" : NULL;
}

const char *sdc_sniff_file(int fd, uint64_t size)
{
	unsigned char head[SDC_SNIFF_SIZE];
	size_t length = MIN(size, sizeof(head));

	return sdc_os_read_at(fd, head, length, 0) == 0 ? sniff(head, length) : NULL;
}
