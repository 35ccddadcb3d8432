/* Strings and integers are compared. File tests and compound tests are left undecided. */
#include "verify/contract/shell/condition.h"

#include <stdlib.h>
#include <string.h>

#include "verify/contract/word_list.h"

static enum sdc_truth truth_of(bool value)
{
	return value ? SDC_TRUE : SDC_FALSE;
}

enum sdc_truth sdc_truth_not(enum sdc_truth truth)
{
	return truth == SDC_TRUE ? SDC_FALSE : truth == SDC_FALSE ? SDC_TRUE : SDC_UNDECIDED;
}

enum sdc_truth sdc_condition_match(const char *pattern, const char *text)
{
	if (strcmp(pattern, "*") == 0)
		return SDC_TRUE;
	if (!sdc_is_known(pattern) || !sdc_is_known(text))
		return SDC_UNDECIDED;
	return truth_of(sdc_os_pattern_matches(pattern, text));
}

static enum sdc_truth is_nonempty(const char *text)
{
	return sdc_made_of(text, SDC_UNKNOWN_MARKERS) ? SDC_UNDECIDED : truth_of(*text);
}

static enum sdc_truth compare(
	const char *left, const char *relation, const char *right, bool patterns)
{
	long a = strtol(left, NULL, 10), b = strtol(right, NULL, 10);

	if (!sdc_is_known(left) || !sdc_is_known(right))
		return SDC_UNDECIDED;
	if (sdc_is_among(relation, " = == != ")) {
		enum sdc_truth same = patterns ? sdc_condition_match(right, left)
					       : truth_of(strcmp(left, right) == 0);

		return *relation == '!' ? sdc_truth_not(same) : same;
	}
	if (!sdc_is_among(relation, " -eq -ne -lt -le -gt -ge ") ||
		!sdc_made_of(left, SDC_DIGITS) || !sdc_made_of(right, SDC_DIGITS))
		return SDC_UNDECIDED;
	return truth_of(sdc_is_among(relation,
		a < b           ? " -ne -lt -le "
			: a > b ? " -ne -gt -ge "
				: " -eq -le -ge "));
}

enum sdc_truth sdc_condition_test(struct sdc_variables *variables, const char *list, bool patterns)
{
	bool negated = sdc_starts_with(list, "!" SDC_FIELD_END);
	enum sdc_truth truth = SDC_UNDECIDED;
	const char *words[4];
	size_t count = 0;

	list += negated ? 2 : 0;
	while (count < ARRAY_LEN(words) && (words[count] = sdc_list_take(variables, &list)))
		count++;
	if (count <= 1)
		truth = count ? is_nonempty(words[0]) : SDC_FALSE;
	else if (count == 2 && sdc_is_among(words[0], " -n -z "))
		truth = words[0][1] == 'n' ? is_nonempty(words[1])
					   : sdc_truth_not(is_nonempty(words[1]));
	else if (count == 3)
		truth = compare(words[0], words[1], words[2], patterns);
	return negated ? sdc_truth_not(truth) : truth;
}
