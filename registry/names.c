#include "registry/names.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "registry/lower_case.h"
#include "registry/system.h"

/* A slash sorts before every other character, so that "a/b" comes right after "a". */
#define FOLDED_SLASH 1

struct sdc_problem sdc_check_name(const char *name)
{
	size_t length;

	if (strlen(name) >= SIDECAR_NAME_SIZE)
		return SDC_PROBLEM("a name may have at most 255 bytes", "shorten it");
	if (name[0] == '/' || (name[0] && name[1] == ':' && strchr(SDC_LETTERS, name[0])))
		return SDC_PROBLEM(
			"a name is relative to the package's folder, with no drive", "rename it");
	for (const char *at = name; *at; at += length) {
		uint32_t code;

		length = sdc_utf8_decode(at, &code);
		if (length == 0)
			return SDC_PROBLEM("a name must be UTF-8", "rename it");
		if (sdc_is_control(code) || code == '\\')
			return SDC_PROBLEM(
				"a name may have no backslash or control character", "rename it");
	}
	for (const char *part = name;; part += length + 1) {
		length = strcspn(part, "/");
		if (length <= 2 && strspn(part, ".") == length)
			return SDC_PROBLEM("no part of a name may be empty, \".\" or \"..\"",
				"write the plain path");
		if (part[length] == '\0')
			return SDC_NO_PROBLEM;
	}
}

/* Windows takes these for devices, whatever their extension. */
static bool is_device_name(const char *part)
{
	static const char *const devices[] = { "CON", "PRN", "AUX", "NUL", "CONIN$", "CONOUT$" };
	size_t length = strcspn(part, "./");
	uint32_t digit = 0;

	while (length > 0 && part[length - 1] == ' ')
		length--;
	for (size_t i = 0; i < ARRAY_LEN(devices); i++) {
		if (length == strlen(devices[i]) && strncasecmp(part, devices[i], length) == 0)
			return true;
	}
	if (length < 4 || (strncasecmp(part, "COM", 3) != 0 && strncasecmp(part, "LPT", 3) != 0) ||
		3 + sdc_utf8_decode(part + 3, &digit) != length)
		return false;
	/* The superscripts 1, 2 and 3 count as digits. */
	return (digit >= '1' && digit <= '9') || digit == 0xb9 || digit == 0xb2 || digit == 0xb3;
}

struct sdc_problem sdc_check_windows_name(const char *name)
{
	if (strpbrk(name, "<>:\"|?*"))
		return SDC_PROBLEM("Windows allows none of < > : \" | ? * in a name", "rename it");
	for (size_t length; *name; name += length + (name[length] == '/')) {
		length = strcspn(name, "/");
		if (length > 0 && strchr(". ", name[length - 1]))
			return SDC_PROBLEM(
				"Windows drops a dot or a space at the end of a name", "rename it");
		if (is_device_name(name))
			return SDC_PROBLEM("Windows keeps names such as NUL, AUX and COM1 for "
					   "devices, whatever their extension",
				"rename it");
	}
	return SDC_NO_PROBLEM;
}

/* Takes the next character, in lower case. The name must be valid UTF-8. */
static uint32_t take_folded(const char **name)
{
	uint32_t code = 0;

	if (**name)
		*name += sdc_utf8_decode(*name, &code);
	return code == '/' ? FOLDED_SLASH : sdc_lower_case(code);
}

/* Gives the first folded characters at which the names differ; 0 where a name has ended. */
static void first_difference(const char *a, const char *b, uint32_t codes[2])
{
	do {
		codes[0] = take_folded(&a);
		codes[1] = take_folded(&b);
	} while (codes[0] == codes[1] && codes[0] != 0);
}

static int compare_folded(const void *a, const void *b)
{
	uint32_t codes[2];

	first_difference(*(const char *const *)a, *(const char *const *)b, codes);
	return (codes[0] > codes[1]) - (codes[0] < codes[1]);
}

static enum sidecar_status check_pair(
	const char *first, const char *second, struct sdc_report *report)
{
	uint32_t codes[2];

	first_difference(first, second, codes);
	if (codes[0] != 0 || codes[1] > FOLDED_SLASH)
		return SIDECAR_OK;
	if (codes[1] == FOLDED_SLASH)
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, first,
			"is a file, and also the folder of %s" SDC_FIX "rename one", second);
	if (strcmp(first, second) == 0)
		return sdc_fail(report, SIDECAR_REGISTRY_INVALID, first,
			"the registry pins it twice" SDC_FIX "remove one row");
	return sdc_fail(report, SIDECAR_REGISTRY_INVALID, first,
		"differs from %s only in case, so one would overwrite the other on some file "
		"systems" SDC_FIX "rename one",
		second);
}

enum sidecar_status sdc_names_check_clashes(
	const struct sdc_file *files, size_t count, struct sdc_report *report)
{
	const char **names = calloc(count + 1, sizeof(*names));
	enum sidecar_status status = SIDECAR_OK;

	if (!names)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < count; i++)
		names[i] = files[i].name;
	qsort(names, count, sizeof(*names), compare_folded);
	for (size_t i = 1; i < count; i++)
		status = sdc_worse(status, check_pair(names[i - 1], names[i], report));
	free(names);
	return status;
}

enum sdc_name_match sdc_name_match(const char *name, const char *soname, const char *wanted)
{
	const char *file = sdc_base_name(name);
	bool named = soname && soname[0];

	if (strcmp(file, wanted) == 0)
		return named && sdc_is_base_library(wanted) ? SDC_MATCH_NONE : SDC_MATCH_FILE_NAME;
	if (named || sdc_is_base_library(wanted) || !strstr(wanted, ".so") ||
		!sdc_starts_with(file, wanted))
		return SDC_MATCH_NONE;
	file += strlen(wanted);
	return file[0] == '.' && sdc_made_of(file, SDC_DIGITS ".") ? SDC_MATCH_LINK_NAME
								   : SDC_MATCH_NONE;
}
