/*
 * getenv() in UTF-8. It asks the system, so it also sees what a host has set through another C
 * library. Each different value is kept for good, since callers do not free it.
 */
#include "os/windows/system.h"

struct value {
	char *text;
	struct value *next;
};

static struct value *values;
static struct sdc_mutex values_mutex;

static char *read_variable(const wchar_t *name)
{
	DWORD size = GetEnvironmentVariableW(name, NULL, 0);
	wchar_t *wide = size > 0 ? calloc(size, sizeof(*wide)) : NULL;
	char *text = wide && GetEnvironmentVariableW(name, wide, size) < size
		? sdc_narrow_copy(wide)
		: NULL;

	free(wide);
	return text;
}

/* Takes over @text, and gives the equal text that is kept. */
static char *keep(char *text)
{
	struct value *value = values;

	while (value && strcmp(value->text, text) != 0)
		value = value->next;
	if (!value && (value = malloc(sizeof(*value)))) {
		*value = (struct value){ text, values };
		values = value;
		return text;
	}
	free(text);
	return value ? value->text : NULL;
}

char *getenv(const char *name)
{
	wchar_t wide[256];
	char *text = sdc_widen(name, wide, ARRAYSIZE(wide)) == 0 ? read_variable(wide) : NULL;

	if (!text)
		return NULL;
	sdc_os_mutex_lock(&values_mutex);
	text = keep(text);
	sdc_os_mutex_unlock(&values_mutex);
	return text;
}
