#include "binary/hip_targets.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The HIP runtime compiles this for whichever GPU it finds. */
#define SPIR_V "amdgcnspirv"

/* From "Generic Processors" in LLVM's guide to its AMDGPU backend. */
static const struct generic {
	char name[20], members[9][10]; /* the last member is followed by an empty one */
} generics[] = {
	{ "gfx9-generic", { "gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c" } },
	{ "gfx9-4-generic", { "gfx942", "gfx950" } },
	{ "gfx10-1-generic", { "gfx1010", "gfx1011", "gfx1012", "gfx1013" } },
	{ "gfx10-3-generic",
		{ "gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036" } },
	{ "gfx11-generic",
		{ "gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152",
			"gfx1153" } },
	{ "gfx12-generic", { "gfx1200", "gfx1201" } },
};

static const struct generic *find_generic(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(generics); i++) {
		if (strcmp(generics[i].name, name) == 0)
			return &generics[i];
	}
	return NULL;
}

/* A GPU's name is its major version in decimal, and two more digits in hexadecimal. */
static bool is_processor(const char *name)
{
	static const char *const patterns[] = { "gfx[6-9][0-9a-f][0-9a-f]",
		"gfx[1-5][0-9][0-9a-f][0-9a-f]", "gfx9-generic", "gfx9-[0-9]-generic",
		"gfx[1-5][0-9]-generic", "gfx[1-5][0-9]-[0-9]-generic", SPIR_V };

	for (size_t i = 0; i < ARRAY_LEN(patterns); i++) {
		if (sdc_os_pattern_matches(patterns[i], name))
			return true;
	}
	return false;
}

/* If *text starts with @feature and a sign, and *setting is not yet known, moves past them. */
static bool take_feature(const char **text, const char *feature, char *setting)
{
	const size_t length = strlen(feature);

	if (*setting || !sdc_starts_with(*text, feature) ||
		((*text)[length] != '+' && (*text)[length] != '-'))
		return false;
	*setting = (*text)[length];
	*text += length + 1;
	return true;
}

bool sdc_hip_target_parse(const char *text, size_t length, struct sdc_hip_target *target)
{
	struct sdc_hip_name name = { "" };
	const char *rest;

	*target = (struct sdc_hip_target){ 0 };
	if (length >= sizeof(name.text))
		return false;
	memcpy(name.text, text, length);
	rest = name.text + strcspn(name.text, ":");
	if ((size_t)(rest - name.text) >= sizeof(target->processor))
		return false;
	memcpy(target->processor, name.text, (size_t)(rest - name.text));
	while (take_feature(&rest, ":sramecc", &target->sramecc) ||
		take_feature(&rest, ":xnack", &target->xnack))
		continue;
	return rest == name.text + length && is_processor(target->processor);
}

bool sdc_hip_targets_parse(const char *text, struct sdc_hip_targets *targets)
{
	targets->count = 0;
	for (text += strspn(text, " "); *text; text += strspn(text, " ")) {
		const size_t length = strcspn(text, " "), before = targets->count;
		struct sdc_hip_target target;

		if (!sdc_hip_target_parse(text, length, &target))
			return false;
		sdc_hip_targets_add(targets, &target);
		if (targets->count == before)
			return false;
		text += length;
	}
	return targets->count > 0;
}

/* "gfx9" comes before "gfx10". */
static bool has_one_digit_major(const struct sdc_hip_target *target)
{
	return target->processor[3] >= '6' && target->processor[3] <= '9';
}

static int compare_targets(const void *a, const void *b)
{
	const struct sdc_hip_target *first = a, *second = b;
	int order = has_one_digit_major(second) - has_one_digit_major(first);

	if (!order)
		order = strcmp(first->processor, second->processor);
	if (!order)
		order = first->sramecc - second->sramecc;
	return order ? order : first->xnack - second->xnack;
}

size_t sdc_hip_targets_add(struct sdc_hip_targets *targets, const struct sdc_hip_target *target)
{
	size_t i = 0;

	while (i < targets->count && compare_targets(&targets->items[i], target) != 0)
		i++;
	if (i == targets->count && i < SDC_MAX_HIP_TARGETS)
		targets->items[targets->count++] = *target;
	return i;
}

void sdc_hip_targets_sort(struct sdc_hip_targets *targets)
{
	qsort(targets->items, targets->count, sizeof(*targets->items), compare_targets);
}

struct sdc_hip_name sdc_hip_target_name(const struct sdc_hip_target *target)
{
	struct sdc_hip_name name;

	snprintf(name.text, sizeof(name.text), "%.19s%s%.1s%s%.1s", target->processor,
		target->sramecc ? ":sramecc" : "", (const char[]){ target->sramecc, 0 },
		target->xnack ? ":xnack" : "", (const char[]){ target->xnack, 0 });
	return name;
}

struct sdc_hip_list sdc_hip_targets_list(const struct sdc_hip_targets *targets)
{
	struct sdc_hip_list list = { "" };
	size_t used = 0;

	for (size_t i = 0; i < targets->count; i++)
		used += (size_t)snprintf(list.text + used, sizeof(list.text) - used, "%s%s",
			i ? " " : "", sdc_hip_target_name(&targets->items[i]).text);
	return list;
}

static bool processor_runs(const char *built, const char *gpu)
{
	const struct generic *generic = find_generic(built);

	for (size_t i = 0; generic && generic->members[i][0]; i++) {
		if (strcmp(generic->members[i], gpu) == 0)
			return true;
	}
	return strcmp(built, gpu) == 0 || strcmp(built, SPIR_V) == 0;
}

static bool settings_agree(char first, char second)
{
	return !first || !second || first == second;
}

bool sdc_hip_runs_on(const struct sdc_hip_targets *built, const struct sdc_hip_target *gpu)
{
	for (size_t i = 0; i < built->count; i++) {
		const struct sdc_hip_target *code = &built->items[i];

		if (processor_runs(code->processor, gpu->processor) &&
			settings_agree(code->sramecc, gpu->sramecc) &&
			settings_agree(code->xnack, gpu->xnack))
			return true;
	}
	return false;
}

static bool serves_processor(const struct sdc_hip_targets *built,
	const struct sdc_hip_target *wanted, const char *processor)
{
	for (unsigned settings = 0; settings < 4; settings++) {
		struct sdc_hip_target gpu = { "", "+-"[settings / 2], "+-"[settings % 2] };

		snprintf(gpu.processor, sizeof(gpu.processor), "%s", processor);
		if (settings_agree(wanted->sramecc, gpu.sramecc) &&
			settings_agree(wanted->xnack, gpu.xnack) && !sdc_hip_runs_on(built, &gpu))
			return false;
	}
	return true;
}

bool sdc_hip_serves(const struct sdc_hip_targets *built, const struct sdc_hip_target *wanted)
{
	const struct generic *generic = find_generic(wanted->processor);

	for (size_t i = 0; generic && generic->members[i][0]; i++) {
		if (!serves_processor(built, wanted, generic->members[i]))
			return false;
	}
	return generic || serves_processor(built, wanted, wanted->processor);
}
