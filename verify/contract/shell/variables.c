/* A script's variables. */
#include "verify/contract/shell/variables.h"

#include <stdlib.h>
#include <string.h>

#define ALLOWANCE (32 * MIB)

bool sdc_variables_spend(struct sdc_variables *variables, size_t effort)
{
	variables->effort += effort;
	variables->exhausted |= variables->effort > ALLOWANCE;
	return !variables->exhausted;
}

const char *sdc_variables_keep(struct sdc_variables *variables, struct sdc_text *text)
{
	char **kept = NULL;

	sdc_text_append(text, "", 0);
	if (sdc_variables_spend(variables, text->capacity + 32)) {
		kept = sdc_grow(variables->kept, variables->kept_count, sizeof(*kept));
		variables->out_of_memory = variables->exhausted = !kept || text->failed;
	}
	if (kept)
		variables->kept = kept;
	if (!kept || text->failed) {
		sdc_text_free(text);
		return "";
	}
	kept[variables->kept_count] = text->data;
	*text = (struct sdc_text){ 0 };
	return kept[variables->kept_count++];
}

size_t sdc_variable_slot(struct sdc_variables *variables, const char *name, size_t length)
{
	struct sdc_text copy = { 0 };

	for (size_t i = 0; i < variables->count; i++) {
		if (strncmp(variables->names[i], name, length) == 0 && !variables->names[i][length])
			return i;
	}
	if (variables->count == SDC_MAX_VARIABLES) {
		variables->exhausted = true;
		return 0;
	}
	sdc_text_append(&copy, name, length);
	variables->names[variables->count] = sdc_variables_keep(variables, &copy);
	return variables->count++;
}

const char *sdc_variable_get(struct sdc_variables *variables, const char *name, size_t length)
{
	const char *list = variables->now.of[sdc_variable_slot(variables, name, length)];

	if (list)
		sdc_variables_spend(variables, strlen(list));
	return !list && variables->now.tainted ? SDC_ANYTHING SDC_FIELD : list;
}

void sdc_variable_set(
	struct sdc_variables *variables, const char *name, size_t length, const char *list)
{
	variables->now.of[sdc_variable_slot(variables, name, length)] = list;
}

void sdc_variables_taint(struct sdc_variables *variables)
{
	const char *arguments = sdc_variable_get(variables, "@", 1);

	variables->now = (struct sdc_snapshot){ .tainted = true };
	sdc_variable_set(variables, "@", 1, arguments);
}

static bool may_name_targets(const char *text)
{
	return strstr(text, SDC_ANYTHING) || strstr(text, "-gencode") ||
		strstr(text, "--generate-code") || strstr(text, "-arch") || strstr(text, "-code");
}

/* Flags are mostly appended to, and then those from before hold either way. */
static const char *either(struct sdc_variables *variables, const char *before, const char *after)
{
	size_t length = strlen(before), common = 0;
	struct sdc_text text = { 0 };

	if (sdc_starts_with(after, before))
		common = length;
	else if (strncmp(before, after, length - 1) == 0 && after[length - 1] == ' ')
		common = length - 1;
	sdc_text_append(&text, before, common);
	sdc_text_printf(&text, "%s%s" SDC_FIELD, common && common < length ? " " : "",
		may_name_targets(before + common) || may_name_targets(after + common)
			? SDC_ANYTHING
			: SDC_NO_FLAG);
	return sdc_variables_keep(variables, &text);
}

void sdc_variables_merge(struct sdc_variables *variables, const struct sdc_snapshot *before)
{
	for (size_t i = 0; i < variables->count && !variables->exhausted; i++) {
		const char *old = before->of[i], *new = variables->now.of[i];

		if (old == new || (old && new &&strcmp(old, new) == 0))
			continue;
		if ((!old && before->tainted) || (!new && variables->now.tainted))
			variables->now.of[i] = SDC_ANYTHING SDC_FIELD;
		else
			variables->now.of[i] = either(variables, old ? old : "", new ? new : "");
	}
}

void sdc_variables_merge_midway(struct sdc_variables *variables, const struct sdc_snapshot *before)
{
	for (size_t i = 0; i < variables->count; i++) {
		const char *old = before->of[i], *new = variables->now.of[i];

		/* Every assignment makes a new string, so this one was changed and changed back. */
		if (old != new &&old &&new &&strcmp(old, new) == 0)
			variables->now.of[i] = SDC_ANYTHING SDC_FIELD;
	}
	sdc_variables_merge(variables, before);
}

void sdc_variables_free(struct sdc_variables *variables)
{
	for (size_t i = 0; i < variables->kept_count; i++)
		free(variables->kept[i]);
	free(variables->kept);
}

bool sdc_is_known(const char *text)
{
	return !strpbrk(text, SDC_UNKNOWN);
}

const char *sdc_list_take(struct sdc_variables *variables, const char **list)
{
	struct sdc_text text = { 0 };
	size_t length = strcspn(*list, SDC_FIELD);

	if (!(*list)[length] || variables->exhausted)
		return NULL;
	sdc_text_append(&text, *list, length);
	*list += length + 1;
	return sdc_variables_keep(variables, &text);
}
