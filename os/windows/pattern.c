/* Shell patterns, as fnmatch() reads them in the C locale. Windows's own know no brackets. */
#include <ctype.h>

#include "os/os.h"

static const struct {
	const char *name;
	int (*has)(int c);
} classes[] = { { "[:alnum:]", isalnum }, { "[:alpha:]", isalpha }, { "[:cntrl:]", iscntrl },
	{ "[:digit:]", isdigit }, { "[:graph:]", isgraph }, { "[:lower:]", islower },
	{ "[:print:]", isprint }, { "[:punct:]", ispunct }, { "[:space:]", isspace },
	{ "[:upper:]", isupper }, { "[:xdigit:]", isxdigit }, { "[:blank:]", isblank } };

static unsigned char take_character(const char **pattern)
{
	if ((*pattern)[0] == '\\' && (*pattern)[1])
		++*pattern;
	return (unsigned char)*(*pattern)++;
}

/* Passes one class, range or character between brackets, and tells whether it has @c. */
static bool take_member(const char **pattern, unsigned char c)
{
	unsigned char low;

	for (size_t i = 0; i < sizeof(classes) / sizeof(*classes); i++) {
		if (strncmp(*pattern, classes[i].name, strlen(classes[i].name)) == 0) {
			*pattern += strlen(classes[i].name);
			return c < 0x80 && classes[i].has(c);
		}
	}
	low = take_character(pattern);
	if ((*pattern)[0] != '-' || !(*pattern)[1] || (*pattern)[1] == ']')
		return c == low;
	++*pattern;
	return c <= take_character(pattern) && c >= low;
}

/* Passes what stands for one character, and tells whether @c is one. */
static bool take_one(const char **pattern, unsigned char c)
{
	const char *at = *pattern + 1;

	if (**pattern == '[') {
		const bool negated = *at == '!' || *at == '^';
		const char *first = at + negated;
		bool found = false;

		for (at = first; *at && (*at != ']' || at == first);)
			found |= take_member(&at, c);
		if (*at) {
			*pattern = at + 1;
			return found != negated;
		}
	} else if (**pattern == '?') {
		*pattern = at;
		return true;
	} else if (**pattern == '\\' && !*at) {
		return false;
	}
	return take_character(pattern) == c;
}

/* After a mismatch, only the last * has to take more. */
bool sdc_os_pattern_matches(const char *pattern, const char *text)
{
	const char *after_star = NULL, *taken = NULL;

	while (*text) {
		if (*pattern == '*') {
			after_star = ++pattern;
			taken = text;
		} else if (*pattern && take_one(&pattern, (unsigned char)*text)) {
			text++;
		} else if (after_star) {
			pattern = after_star;
			text = ++taken;
		} else {
			return false;
		}
	}
	return !pattern[strspn(pattern, "*")];
}
