/* The extensions of the C library that os/os.h lists and MinGW lacks. */
#include <ctype.h>

#include "os/os.h"

#define DIGITS "0123456789"

char *strndup(const char *text, size_t most)
{
	size_t length = strnlen(text, most);
	char *copy = calloc(length + 1, 1);

	return copy ? memcpy(copy, text, length) : NULL;
}

char *stpcpy(char *to, const char *from)
{
	return (char *)mempcpy(to, from, strlen(from) + 1) - 1;
}

char *strsep(char **rest, const char *separators)
{
	char *token = *rest;

	*rest = token ? strpbrk(token, separators) : NULL;
	if (*rest)
		*(*rest)++ = '\0';
	return token;
}

char *strcasestr(const char *text, const char *part)
{
	const size_t length = strlen(part);

	for (; strncasecmp(text, part, length) != 0; text++) {
		if (!*text)
			return NULL;
	}
	return (char *)text;
}

/* Runs of digits compare as whole numbers, or as fractions if one begins with a zero. */
int strverscmp(const char *a, const char *b)
{
	size_t same = 0, run, a_digits, b_digits;
	int order;

	while (a[same] && a[same] == b[same])
		same++;
	order = (unsigned char)a[same] - (unsigned char)b[same];
	for (run = same; run > 0 && isdigit((unsigned char)a[run - 1]);)
		run--;
	a_digits = strspn(a + run, DIGITS);
	b_digits = strspn(b + run, DIGITS);
	if (a_digits == 0 || b_digits == 0 || a_digits == b_digits)
		return order;
	if (a[run] != '0' && b[run] != '0')
		return a_digits < b_digits ? -1 : 1;
	/* Zeros alone come after every fraction that begins with them. */
	if (strspn(a + run, "0") >= same - run &&
		(run + a_digits == same || run + b_digits == same))
		return a_digits < b_digits ? 1 : -1;
	return order;
}

void *memmem(const void *bytes, size_t size, const void *part, size_t part_size)
{
	const char *at = bytes, *end = at + size;

	if (part_size == 0)
		return (void *)bytes;
	for (; (size_t)(end - at) >= part_size; at++) {
		at = memchr(at, *(const char *)part, (size_t)(end - at) - part_size + 1);
		if (!at || memcmp(at, part, part_size) == 0)
			return (void *)at;
	}
	return NULL;
}

void *reallocarray(void *array, size_t count, size_t item_size)
{
	size_t size;

	if (!__builtin_mul_overflow(count, item_size, &size))
		return realloc(array, size ? size : 1);
	errno = ENOMEM;
	return NULL;
}

struct tm *gmtime_r(const time_t *seconds, struct tm *parts)
{
	return gmtime_s(parts, seconds) == 0 ? parts : NULL;
}

/* It knows only the numeric fields %Y, %m, %d, %H, %M and %S, each at its full width. */
char *strptime(const char *text, const char *format, struct tm *parts)
{
	static const char letters[] = "YmdHMS";
	static const int origins[] = { 1900, 1, 0, 0, 0, 0 };
	int *const fields[] = { &parts->tm_year, &parts->tm_mon, &parts->tm_mday, &parts->tm_hour,
		&parts->tm_min, &parts->tm_sec };

	for (; *format; format++) {
		const char *letter =
			*format == '%' && format[1] ? strchr(letters, *++format) : NULL;
		size_t width = letter == letters ? 4 : 2;
		int value = 0;

		if (!letter) {
			if (*text++ != *format)
				return NULL;
			continue;
		}
		if (strspn(text, DIGITS) < width)
			return NULL;
		while (width-- > 0)
			value = 10 * value + *text++ - '0';
		*fields[letter - letters] = value - origins[letter - letters];
	}
	return (char *)text;
}
