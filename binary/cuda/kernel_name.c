#include "binary/cuda/kernel_name.h"

#include <string.h>

#include "common/text.h"

#define MAX_LENGTH 72
#define ANONYMOUS "(anonymous namespace)::"

/* Drops the return type, anonymous namespaces, and all from the first of @stops outside <>. */
static struct sdc_demangled demangle_until(const char *symbol, const char *stops)
{
	struct sdc_demangled whole = sdc_demangle(symbol), name = { "" };
	const char *at = whole.text + (sdc_starts_with(whole.text, "void ") ? 5 : 0);
	size_t length = 0;
	int depth = 0;

	while (*at) {
		if (sdc_starts_with(at, ANONYMOUS)) {
			at += strlen(ANONYMOUS);
			continue;
		}
		if (depth == 0 && strchr(stops, *at))
			break;
		depth += (*at == '<') - (*at == '>');
		name.text[length++] = *at++;
	}
	return name;
}

struct sdc_demangled sdc_kernel_name(const char *symbol)
{
	struct sdc_demangled name = demangle_until(symbol, "(");

	if (strlen(name.text) > MAX_LENGTH)
		memcpy(name.text + MAX_LENGTH - strlen("..."), "...", sizeof("..."));
	return name;
}

struct sdc_demangled sdc_kernel_stem(const char *symbol)
{
	struct sdc_demangled stem = demangle_until(symbol, "(<");

	for (size_t end = strlen(stem.text); end > 1 && strchr(SDC_DIGITS, stem.text[end - 1]);
		end--)
		stem.text[end - 1] = '\0';
	return stem;
}
