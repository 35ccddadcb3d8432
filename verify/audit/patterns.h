/* Finds the first of many shell patterns that matches a name, without trying them all. */
#ifndef SDC_VERIFY_AUDIT_PATTERNS_H
#define SDC_VERIFY_AUDIT_PATTERNS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <sidecar_registry.h>

/* Initialize it to { 0 }, add the patterns, and sort them before the first search. */
struct sdc_patterns {
	struct sdc_pattern *items;
	size_t count;
};

/* Whether @name equals @pattern, or matches it as a shell pattern. */
bool sdc_name_matches(const char *pattern, const char *name);

/* @pattern is part of @row, and is not copied. Returns false if memory runs out. */
bool sdc_patterns_add(struct sdc_patterns *patterns, const char *pattern,
	const struct sidecar_record *row, uint64_t priority);

void sdc_patterns_sort(struct sdc_patterns *patterns);

/*
 * Of the rows whose patterns match @name, the earliest with the highest priority; or NULL. A
 * pattern is tried only if @name contains its longest run of plain characters.
 */
const struct sidecar_record *sdc_patterns_find(
	const struct sdc_patterns *patterns, const char *name);

void sdc_patterns_free(struct sdc_patterns *patterns);

#endif
