/*
 * Finds `#define <PREFIX>_ABI_VERSION` in a backend's C, C++ and CUDA sources, and checks the
 * manifest's abi_version against it. The sources are scanned as text, without a preprocessor.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/tools/text_file.h"
#include "verify/contract/backend.h"
#include "verify/contract/word_list.h"

#define MAX_SOURCE_SIZE (64 * MIB)
#define MACRO_ENDING "_ABI_VERSION"
#define BLANKS " \t\r\f\v"
#define C_ENDINGS " .h .hh .hpp .hxx .cuh .inc .inl .in .c .cc .cpp .cxx .cu "

struct abi_search {
	struct sdc_backend *backend;
	struct sdc_report *report;
	const char *source; /* the file being read */
	const char *first_source; /* the file with the first definition, or NULL */
	unsigned long long value; /* of the first definition */
	bool conflicting; /* two definitions have different values */
	bool unreadable; /* a source or a definition could not be read */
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

static void replace_comments_with_spaces(char *at)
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

/* @name points just after "#define ". Function-like macros and other names are ignored. */
static void read_definition(struct abi_search *search, char *name)
{
	struct sdc_backend *backend = search->backend;
	char *end = name + strspn(name, SDC_NAME_CHARACTERS);
	char *text = end + strspn(end, BLANKS "("), *after;
	unsigned long long value = strtoull(text, &after, 0);
	bool is_number = *text >= '0' && *text <= '9' && !after[strspn(after, "uUlL)" BLANKS)];

	if (!strchr(BLANKS, *end))
		return;
	*end = '\0';
	if (!sdc_ends_with(name, MACRO_ENDING))
		return;
	if (!is_number) {
		sdc_contract_warning(search->report, backend->manifest,
			"%s in %s is not a plain number, so abi_version is not checked against "
			"it" SDC_FIX "define it as one",
			name, search->source);
		search->unreadable = true;
	} else if (!search->first_source) {
		snprintf(backend->abi_macro, sizeof(backend->abi_macro), "%s", name);
		search->first_source = search->source;
		search->value = value;
	} else if (value != search->value) {
		sdc_contract_error(search->report, backend->manifest,
			"its sources define two ABI versions, %s %llu in %s and %s %llu in "
			"%s" SDC_FIX "keep one",
			backend->abi_macro, search->value, search->first_source, name, value,
			search->source);
		search->conflicting = true;
	}
}

/* Reads each #define outside #if 0. For any other condition, both branches are read. */
static void read_directives(struct abi_search *search, struct sdc_text *source)
{
	char *text = source->data;
	size_t disabled_depth = 0; /* the nesting depth inside #if 0 */
	char *rest = NULL;

	/* Compilers treat a NUL byte as white space. */
	for (size_t i = 0; i < source->length; i++) {
		if (!source->data[i])
			source->data[i] = ' ';
	}
	join_continued_lines(text);
	replace_comments_with_spaces(text);
	for (char *at = strtok_r(text, "\r\n", &rest); at; at = strtok_r(NULL, "\r\n", &rest)) {
		char *operand;

		at += strspn(at, BLANKS);
		if (*at++ != '#')
			continue;
		at += strspn(at, BLANKS);
		operand = at + strspn(at, SDC_LETTERS);
		operand += strspn(operand, BLANKS);
		if (sdc_starts_with(at, "if"))
			disabled_depth += disabled_depth ||
				(*operand == '0' && !operand[1 + strspn(operand + 1, BLANKS)]);
		else if (sdc_starts_with(at, "endif") ||
			(disabled_depth == 1 && sdc_starts_with(at, "el")))
			disabled_depth -= disabled_depth > 0;
		else if (!disabled_depth && sdc_starts_with(at, "define"))
			read_definition(search, operand);
	}
}

static void read_source(struct abi_search *search)
{
	const char *ending = strrchr(search->source, '.');
	struct sdc_text text = { 0 };
	char path[SDC_PATH_MAX];
	struct sdc_file_info info;

	if (!ending || !sdc_is_among(ending, C_ENDINGS))
		return;
	/* A missing source was reported when the manifest was read. */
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
	struct abi_search search = { .backend = backend, .report = report };
	const cJSON *item;

	cJSON_ArrayForEach (item, backend->sources) {
		search.source = cJSON_GetStringValue(item);
		if (search.source)
			read_source(&search);
	}
	if (!search.source || !backend->abi_version || search.conflicting)
		return;
	if (search.first_source && search.value != backend->abi_version)
		sdc_contract_error(report, backend->manifest,
			"abi_version is %u, but %s defines %s as %llu" SDC_FIX "make them the same",
			backend->abi_version, search.first_source, backend->abi_macro,
			search.value);
	else if (!search.first_source && !search.unreadable)
		sdc_contract_warning(report, backend->manifest,
			"none of its sources has `#define <PREFIX>" MACRO_ENDING
			"`, so abi_version is not confirmed" SDC_FIX
			"list the header that defines it");
}
