#include "verify/audit/kernel_group.h"

#include <stdio.h>
#include <string.h>

#include "common/text.h"

#define PLAIN SDC_LETTERS SDC_DIGITS "_.$"

void sdc_kernel_group_add(
	struct sdc_kernel_group *group, const char *name, unsigned fails_on, unsigned works_from)
{
	size_t length = strlen(name), prefix = 0, suffix = 0, first_length;

	if (!group->first)
		*group = (struct sdc_kernel_group){ name, length, length, length,
			.oldest_working = works_from };
	first_length = strlen(group->first);
	while (prefix < group->prefix && name[prefix] == group->first[prefix])
		prefix++;
	while (suffix < MIN(group->suffix, length) &&
		name[length - 1 - suffix] == group->first[first_length - 1 - suffix])
		suffix++;
	group->prefix = prefix;
	group->suffix = suffix;
	group->shortest = MIN(group->shortest, length);
	group->several |= strcmp(name, group->first) != 0;
	group->newest_failing = MAX(group->newest_failing, fails_on);
	group->oldest_working = MIN(group->oldest_working, works_from);
}

struct sdc_kernel_pattern sdc_kernel_group_pattern(const struct sdc_kernel_group *group)
{
	struct sdc_kernel_pattern pattern;
	const size_t room = sizeof(pattern.text) - sizeof("*");
	size_t length = strlen(group->first), plain = strspn(group->first, PLAIN);
	size_t prefix = MIN(MIN(group->prefix, plain), room), suffix = 0;

	if (!group->several && plain == length && length < sizeof(pattern.text)) {
		memcpy(pattern.text, group->first, length + 1);
		return pattern;
	}
	if (plain == length)
		suffix = MIN(MIN(group->suffix, group->shortest - prefix), room - prefix);
	snprintf(pattern.text, sizeof(pattern.text), "%.*s*%s", (int)prefix, group->first,
		group->first + length - suffix);
	return pattern;
}
