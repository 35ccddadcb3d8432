/* Finds `#define <PREFIX>_ABI_VERSION` in a backend's C, C++ and CUDA sources. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/tools/text_file.h"
#include "verify/contract/backend.h"

#define MAX_SOURCE_SIZE (64 * MIB)
#define MACRO_ENDING "_ABI_VERSION"
#define BLANKS " \t\r\f\v"
#define C_ENDINGS " .h .hh .hpp .hxx .cuh .inc .inl .in .c .cc .cpp .cxx .cu "

struct search {
	struct sdc_backend *backend;
	struct sdc_report *report;
	const char *source, *first_source;
	unsigned long long value;
	bool disagree, unreadable;
};

static void join_continued_lines(char *text)
{
	char *to = text;

	while (*text) {
		if (sdc_starts_with(text, "\\\n") || sdc_starts_with(text, "\\\r\n"))
			text = strchr(text, '\n') + 1;
		else
			*to++ = *text++;
	}
	*to = '\0';
}

static char *skip_literal(char *at)
{
	char quote = *at++;

	while (*at && *at != '\n' && *at != quote)
		at += at[0] == '\\' && at[1] ? 2 : 1;
	return at + (*at == quote);
}

static void blank_comments(char *at)
{
	while (*(at += strcspn(at, "/\"'"))) {
		char *end = at + 1;

		if (*at != '/') {
			end = skip_literal(at);
		} else if (at[1] == '/' || at[1] == '*') {
			end = at[1] == '/' ? strchr(at, '\n') : strstr(at + 2, "*/");
			end = !end ? at + strlen(at) : at[1] == '*' ? end + 2 : end;
			memset(at, ' ', (size_t)(end - at));
		}
		at = end;
	}
}

static void read_definition(struct search *search, char *name)
{
	struct sdc_backend *backend = search->backend;
	char *end = name + strspn(name, SDC_NAME_CHARACTERS);
	char *text = end + strspn(end, BLANKS "("), *after;
	unsigned long long value = strtoull(text, &after, 0);
	bool plain = *text >= '0' && *text <= '9' && !after[strspn(after, "uUlL)" BLANKS)];

	if (!strchr(BLANKS, *end))
		return;
	*end = '\0';
	if (!sdc_ends_with(name, MACRO_ENDING))
		return;
	if (!plain) {
		sdc_caution(search->report, backend->manifest,
			"%s in %s is not a plain number, so abi_version is not held to it" SDC_FIX
			"define it as one",
			name, search->source);
		search->unreadable = true;
	} else if (!search->first_source) {
		snprintf(backend->abi_macro, sizeof(backend->abi_macro), "%s", name);
		search->first_source = search->source;
		search->value = value;
	} else if (value != search->value) {
		sdc_violation(search->report, backend->manifest,
			"its sources define two ABI versions, %s %llu in %s and %s %llu in "
			"%s" SDC_FIX "keep one",
			backend->abi_macro, search->value, search->first_source, name, value,
			search->source);
		search->disagree = true;
	}
}

static void read_directives(struct search *search, struct sdc_text *source)
{
	char *text = source->data;
	size_t dead = 0; /* how deep inside #if 0; other conditions count on both sides */
	char *rest = NULL;

	/* A compiler takes a NUL for a blank. */
	for (size_t i = 0; i < source->length; i++) {
		if (!source->data[i])
			source->data[i] = ' ';
	}
	join_continued_lines(text);
	blank_comments(text);
	for (char *at = strtok_r(text, "\r\n", &rest); at; at = strtok_r(NULL, "\r\n", &rest)) {
		char *operand;

		at += strspn(at, BLANKS);
		if (*at++ != '#')
			continue;
		at += strspn(at, BLANKS);
		operand = at + strspn(at, SDC_LETTERS);
		operand += strspn(operand, BLANKS);
		if (sdc_starts_with(at, "if"))
			dead += dead ||
				(*operand == '0' && !operand[1 + strspn(operand + 1, BLANKS)]);
		else if (sdc_starts_with(at, "endif") || (dead == 1 && sdc_starts_with(at, "el")))
			dead -= dead > 0;
		else if (!dead && sdc_starts_with(at, "define"))
			read_definition(search, operand);
	}
}

static void read_source(struct search *search)
{
	const char *ending = strrchr(search->source, '.');
	struct sdc_text text = { 0 };
	char path[SDC_PATH_MAX];
	struct sdc_file_info info;

	if (!ending || !sdc_is_among(ending, C_ENDINGS))
		return;
	/* A source that is not there has been refused already. */
	if (sdc_is_inner_path(search->source) &&
		snprintf(path, sizeof(path), "%s/%s", search->backend->folder, search->source) <
			SDC_PATH_MAX &&
		sdc_os_info(SDC_WORKING_FOLDER, path, &info) == 0 &&
		info.kind == SDC_REGULAR_FILE &&
		sdc_text_file_read(path, MAX_SOURCE_SIZE, &text, search->report) == SIDECAR_OK)
		read_directives(search, &text);
	else
		search->unreadable = true;
	sdc_text_free(&text);
}

void sdc_backend_check_abi(struct sdc_backend *backend, struct sdc_report *report)
{
	struct search search = { .backend = backend, .report = report };
	const cJSON *item;

	cJSON_ArrayForEach (item, backend->sources) {
		search.source = cJSON_GetStringValue(item);
		if (search.source)
			read_source(&search);
	}
	if (!search.source || !backend->abi_version || search.disagree)
		return;
	if (search.first_source && search.value != backend->abi_version)
		sdc_violation(report, backend->manifest,
			"abi_version is %u, but %s defines %s as %llu" SDC_FIX "make them the same",
			backend->abi_version, search.first_source, backend->abi_macro,
			search.value);
	else if (!search.first_source && !search.unreadable)
		sdc_caution(report, backend->manifest,
			"none of its sources has `#define <PREFIX>" MACRO_ENDING
			"`, so abi_version is not confirmed" SDC_FIX
			"list the header that defines it");
}
