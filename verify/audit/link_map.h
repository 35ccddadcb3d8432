/*
 * The libraries that would be loaded with a package, and the scope in which the dynamic linker
 * would look up each one's symbols. Files are only read, never loaded.
 */
#ifndef SDC_VERIFY_AUDIT_LINK_MAP_H
#define SDC_VERIFY_AUDIT_LINK_MAP_H

#include "binary/dynsym.h"
#include "runtime/check/sealed_copies.h"
#include "runtime/plan/search.h"

enum sdc_linked_origin {
	SDC_LINKED_UNSEEN, /* not found or not readable, so its symbols are unknown */
	SDC_LINKED_PACKAGE,
	SDC_LINKED_SUPPLIED, /* the copy that the host supplies */
	SDC_LINKED_SYSTEM, /* this machine's copy, which may be older than a user's */
};

struct sdc_linked {
	char *name; /* its file in the package, or the name that it is needed by */
	char *path; /* NULL if it is unseen or in the package */
	enum sdc_linked_origin origin;
	struct sdc_dynamic dynamic;
	struct sdc_dynsym symbols; /* sorted, and with the versions */
	struct sdc_linked **needs; /* for each of dynamic.needs */
	unsigned scope_number; /* of the latest scope that it is in */
};

/* Initialize it to { 0 }, and always free it. */
struct sdc_link_map {
	const struct sdc_registry *registry;
	const struct sdc_search_places *places;
	struct sdc_report *report;
	enum sidecar_status status; /* after a failure, the results are incomplete */
	unsigned machine;

	struct sdc_linked **libraries; /* the package's come first, in load order */
	size_t count;
	struct sdc_linked **scope; /* set by the functions below */
	size_t scope_count;
	unsigned scope_number;
};

void sdc_link_map_read(struct sdc_link_map *map, const struct sdc_copies *copies,
	const struct sdc_search_places *places, struct sdc_report *report);

/*
 * Sets the scope to that of the package's @library: itself, the C library, the SIDECAR_NEEDS
 * libraries (which the host may link to), and all that these link to.
 */
void sdc_link_map_scope(struct sdc_link_map *map, struct sdc_linked *library);

/* Adds all the package's libraries to the scope: a plugin's opener may make any of them global. */
void sdc_link_map_add_package(struct sdc_link_map *map);

/* Sets the scope to the named host and all that it links to. */
void sdc_link_map_host_scope(struct sdc_link_map *map);

/* The library that answers to @name, which is searched for if need be. NULL after a failure. */
struct sdc_linked *sdc_link_map_get(struct sdc_link_map *map, const char *name);

static inline bool sdc_link_map_in_scope(
	const struct sdc_link_map *map, const struct sdc_linked *library)
{
	return library->scope_number == map->scope_number;
}

/* The first library in the scope with a definition for @reference, or NULL. */
const struct sdc_linked *sdc_link_map_bind(
	const struct sdc_link_map *map, const struct sdc_symbol *reference);

void sdc_link_map_free(struct sdc_link_map *map);

#endif
