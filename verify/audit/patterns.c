#include "verify/audit/patterns.h"

#include <stdlib.h>
#include <string.h>

#include "common/text.h"

struct sdc_pattern {
	const char *text;
	const char *key; /* a part of @text that every match contains; not terminated */
	size_t key_length;
	const struct sidecar_record *row;
	uint64_t priority;
};

bool sdc_name_matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 || sdc_os_pattern_matches(pattern, name);
}

static void keep_longer_key(struct sdc_pattern *pattern, const char *key, size_t length)
{
	if (length < pattern->key_length)
		return;
	pattern->key = key;
	pattern->key_length = length;
}

/* Nothing from the first bracket or backslash to the last is taken as plain. */
static void choose_key(struct sdc_pattern *pattern)
{
	const char *text = pattern->text, *resume = text + strlen(text);

	while (resume > text && !strchr("[]\\", resume[-1]))
		resume--;
	for (const char *at = text; *at;) {
		size_t length = strcspn(at, "*?[]\\");

		keep_longer_key(pattern, at, length);
		at += length;
		if (*at)
			at = strchr("*?", *at) ? at + 1 : resume;
	}
}

bool sdc_patterns_add(struct sdc_patterns *patterns, const char *pattern,
	const struct sidecar_record *row, uint64_t priority)
{
	struct sdc_pattern *items = sdc_grow(patterns->items, patterns->count, sizeof(*items));

	if (!items)
		return false;
	patterns->items = items;
	items[patterns->count] = (struct sdc_pattern){ pattern, pattern, 0, row, priority };
	choose_key(&items[patterns->count++]);
	return true;
}

static bool precedes(const struct sdc_pattern *a, const struct sdc_pattern *b)
{
	return a->priority != b->priority ? a->priority > b->priority : a->row < b->row;
}

static int compare_patterns(const void *a, const void *b)
{
	const struct sdc_pattern *left = a, *right = b;
	int order = memcmp(left->key, right->key, MIN(left->key_length, right->key_length));

	if (order == 0 && left->key_length != right->key_length)
		return left->key_length < right->key_length ? -1 : 1;
	return order ? order : precedes(right, left) - precedes(left, right);
}

void sdc_patterns_sort(struct sdc_patterns *patterns)
{
	if (patterns->count > 0)
		qsort(patterns->items, patterns->count, sizeof(*patterns->items), compare_patterns);
}

/* The first from @low to @high whose key has at least @byte at @depth. A key's end counts as 0. */
static const struct sdc_pattern *lower_bound(
	const struct sdc_pattern *low, const struct sdc_pattern *high, size_t depth, unsigned byte)
{
	while (low < high) {
		const struct sdc_pattern *middle = low + (high - low) / 2;

		if ((depth < middle->key_length ? (unsigned char)middle->key[depth] : 0U) < byte)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Tries the patterns whose keys have @length bytes, which come first, in order of precedence.
 */
static void try_keys(const struct sdc_pattern *low, const struct sdc_pattern *high, size_t length,
	const char *name, const struct sdc_pattern **first)
{
	for (; low < high && low->key_length == length && (!*first || precedes(low, *first));
		low++) {
		if (sdc_name_matches(low->text, name))
			*first = low;
	}
}

const struct sidecar_record *sdc_patterns_find(
	const struct sdc_patterns *patterns, const char *name)
{
	const struct sdc_pattern *first = NULL;

	if (patterns->count == 0)
		return NULL;
	try_keys(patterns->items, patterns->items + patterns->count, 0, name, &first);
	for (const char *start = name; *start; start++) {
		const struct sdc_pattern *low = patterns->items, *high = low + patterns->count;

		/* Each step keeps the keys that agree with one more byte of the name. */
		for (size_t depth = 0; low < high && start[depth]; depth++) {
			low = lower_bound(low, high, depth, (unsigned char)start[depth]);
			high = lower_bound(low, high, depth, (unsigned char)start[depth] + 1U);
			try_keys(low, high, depth + 1, name, &first);
		}
	}
	return first ? first->row : NULL;
}

void sdc_patterns_free(struct sdc_patterns *patterns)
{
	free(patterns->items);
	*patterns = (struct sdc_patterns){ 0 };
}
