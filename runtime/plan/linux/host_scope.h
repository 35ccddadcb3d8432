/*
 * The host's global scope: its program, and the libraries that it links to or has loaded with
 * RTLD_GLOBAL. The dynamic linker looks there first for every symbol that a package's library uses.
 */
#ifndef SDC_RUNTIME_PLAN_LINUX_HOST_SCOPE_H
#define SDC_RUNTIME_PLAN_LINUX_HOST_SCOPE_H

#include "binary/dynsym.h"
#include "runtime/load/linux/linker.h"
#include "runtime/plan/search.h"

struct sdc_scope_member {
	char *name; /* the name it was loaded by; "" for the main program */
	char *path; /* NULL until its symbols have been read */
	struct sdc_extent extent;
	struct sdc_dynsym symbols;
	bool global;
};

/* Initialize it to { 0 }, and always free it. */
struct sdc_host_scope {
	void *program; /* if this process is the host */
	struct sdc_scope_member *members;
	size_t count;
	bool out_of_memory;
};

/* Reads this process's scope if it is the host; otherwise the host's binary and --provide. */
void sdc_host_scope_read(struct sdc_host_scope *scope, const struct sdc_search_places *places);

/* A quick filter. If it returns false, sdc_host_scope_bind() would find nothing. */
bool sdc_host_scope_may_bind(
	const struct sdc_host_scope *scope, const struct sdc_symbol *reference);

/* The member to which the linker would bind @reference, or NULL. */
const struct sdc_scope_member *sdc_host_scope_bind(
	struct sdc_host_scope *scope, const struct sdc_symbol *reference);

/* Whether the library that answers to @name is in the scope. */
bool sdc_host_scope_has(struct sdc_host_scope *scope, const char *name);

void sdc_host_scope_free(struct sdc_host_scope *scope);

#endif
