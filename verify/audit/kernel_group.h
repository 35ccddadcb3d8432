/* Kernels that have the same fault, and the registry rows that would cover them all. */
#ifndef SDC_VERIFY_AUDIT_KERNEL_GROUP_H
#define SDC_VERIFY_AUDIT_KERNEL_GROUP_H

#include <sidecar_registry.h>
#include <stdbool.h>
#include <stddef.h>

/* Start it as { 0 }. */
struct sdc_kernel_group {
	const char *first; /* the mangled name; not owned */
	size_t prefix, suffix; /* how much of @first's start and end every name has */
	size_t shortest;
	bool several; /* the names are not all the same */
	unsigned newest_failing; /* the highest capability on which one of them fails */
	unsigned oldest_working; /* the lowest capability from which one of them works */
};

void sdc_kernel_group_add(
	struct sdc_kernel_group *group, const char *name, unsigned fails_on, unsigned works_from);

struct sdc_kernel_pattern {
	char text[SIDECAR_TEXT_SIZE];
};

/* A name or shell pattern that matches every kernel, fits in a row, and needs no escapes in C. */
struct sdc_kernel_pattern sdc_kernel_group_pattern(const struct sdc_kernel_group *group);

/* The capability for a SIDECAR_KERNEL_NEEDS row that would cover them all; 0 if there is none. */
static inline unsigned sdc_kernel_group_needs(const struct sdc_kernel_group *group)
{
	return group->newest_failing < group->oldest_working ? group->oldest_working : 0;
}

#endif
