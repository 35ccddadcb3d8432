#include "verify/contract/shell/variables.h"

#include <stdlib.h>
#include <string.h>

#define WORK_LIMIT (32 * MIB)

bool sdc_variables_count_work(struct sdc_variables *variables, size_t work)
{
	variables->work += work;
	variables->aborted |=
		variables->work > (variables->work_limit ? variables->work_limit : WORK_LIMIT);
	return !variables->aborted;
}

const char *sdc_variables_store(struct sdc_variables *variables, struct sdc_text *text)
{
	char **strings = NULL;

	sdc_text_append(text, "", 0);
	if (sdc_variables_count_work(variables, text->capacity + 32)) {
		strings = sdc_grow(variables->strings, variables->string_count, sizeof(*strings));
		variables->out_of_memory = variables->aborted = !strings || text->failed;
	}
	if (strings)
		variables->strings = strings;
	if (!strings || text->failed) {
		sdc_text_free(text);
		return "";
	}
	strings[variables->string_count] = text->data;
	*text = (struct sdc_text){ 0 };
	return strings[variables->string_count++];
}

size_t sdc_variable_slot(struct sdc_variables *variables, const char *name, size_t length)
{
	struct sdc_text copy = { 0 };

	for (size_t i = 0; i < variables->count; i++) {
		if (strncmp(variables->names[i], name, length) == 0 && !variables->names[i][length])
			return i;
	}
	if (variables->count == SDC_MAX_VARIABLES) {
		variables->aborted = true;
		return 0;
	}
	sdc_text_append(&copy, name, length);
	variables->names[variables->count] = sdc_variables_store(variables, &copy);
	return variables->count++;
}

const char *sdc_variable_get(struct sdc_variables *variables, const char *name, size_t length)
{
	const char *list = variables->current.values[sdc_variable_slot(variables, name, length)];

	if (list)
		sdc_variables_count_work(variables, strlen(list));
	return !list && variables->current.tainted ? SDC_UNKNOWN_TEXT SDC_FIELD_END : list;
}

void sdc_variable_set(
	struct sdc_variables *variables, const char *name, size_t length, const char *list)
{
	variables->current.values[sdc_variable_slot(variables, name, length)] = list;
}

void sdc_variables_taint(struct sdc_variables *variables)
{
	const char *arguments = sdc_variable_get(variables, "@", 1);

	variables->current = (struct sdc_variable_values){ .tainted = true };
	sdc_variable_set(variables, "@", 1, arguments);
}

static bool may_name_targets(const char *text)
{
	return strstr(text, SDC_UNKNOWN_TEXT) || strstr(text, "-gencode") ||
		strstr(text, "--generate-code") || strstr(text, "-arch") || strstr(text, "-code");
}

/*
 * Returns a value that stands for both @before and @after. Scripts usually append to a list of
 * flags, and then the earlier flags are present either way, so only the rest becomes unknown.
 */
static const char *merge_value(
	struct sdc_variables *variables, const char *before, const char *after)
{
	size_t length = strlen(before), common = 0;
	struct sdc_text text = { 0 };

	if (sdc_starts_with(after, before))
		common = length;
	else if (strncmp(before, after, length - 1) == 0 && after[length - 1] == ' ')
		common = length - 1;
	sdc_text_append(&text, before, common);
	sdc_text_printf(&text, "%s%s" SDC_FIELD_END, common && common < length ? " " : "",
		may_name_targets(before + common) || may_name_targets(after + common)
			? SDC_UNKNOWN_TEXT
			: SDC_UNKNOWN_NON_FLAG);
	return sdc_variables_store(variables, &text);
}

void sdc_variables_merge(struct sdc_variables *variables, const struct sdc_variable_values *before)
{
	for (size_t i = 0; i < variables->count && !variables->aborted; i++) {
		const char *earlier = before->values[i], *later = variables->current.values[i];

		if (earlier == later || (earlier && later && strcmp(earlier, later) == 0))
			continue;
		if ((!earlier && before->tainted) || (!later && variables->current.tainted))
			variables->current.values[i] = SDC_UNKNOWN_TEXT SDC_FIELD_END;
		else
			variables->current.values[i] =
				merge_value(variables, earlier ? earlier : "", later ? later : "");
	}
}

void sdc_variables_merge_after_jump(
	struct sdc_variables *variables, const struct sdc_variable_values *before)
{
	for (size_t i = 0; i < variables->count; i++) {
		const char *earlier = before->values[i], *later = variables->current.values[i];

		/* Each assignment makes a new string, so an equal copy means it was assigned. */
		if (earlier != later && earlier && later && strcmp(earlier, later) == 0)
			variables->current.values[i] = SDC_UNKNOWN_TEXT SDC_FIELD_END;
	}
	sdc_variables_merge(variables, before);
}

void sdc_variables_free(struct sdc_variables *variables)
{
	for (size_t i = 0; i < variables->string_count; i++)
		free(variables->strings[i]);
	free(variables->strings);
}

bool sdc_is_known(const char *text)
{
	return !strpbrk(text, SDC_UNKNOWN_MARKERS);
}

const char *sdc_list_take(struct sdc_variables *variables, const char **list)
{
	struct sdc_text text = { 0 };
	size_t length = strcspn(*list, SDC_FIELD_END);

	if (!(*list)[length] || variables->aborted)
		return NULL;
	sdc_text_append(&text, *list, length);
	*list += length + 1;
	return sdc_variables_store(variables, &text);
}
