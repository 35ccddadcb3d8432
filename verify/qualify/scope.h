/* What there is to qualify, as it stands now: the package's files, the sources and the shards. */
#ifndef SDC_VERIFY_QUALIFY_SCOPE_H
#define SDC_VERIFY_QUALIFY_SCOPE_H

#include "verify/qualify/tree.h"

/* One test, which runs in a process of its own. */
struct sdc_shard {
	const char *name;
	const struct sidecar_record *row; /* NULL for a command */
	const struct sdc_suite_test *entry; /* may be NULL for a row */
	unsigned cases;
	struct sdc_digest inputs;
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_scope {
	const struct sdc_registry *registry;
	struct sdc_digest package;
	struct sdc_suite suite;
	struct sdc_tree tree;
	struct sdc_named_digests files, sources;
	struct sdc_shard *shards; /* the smoke test, the registry's tests, the commands */
	size_t count;
};

/* @suite is as for sdc_suite_read(). */
enum sidecar_status sdc_scope_load(struct sdc_scope *scope, const struct sdc_registry *registry,
	const char *suite, struct sdc_report *report);

/* NULL if there is none. */
const struct sdc_shard *sdc_scope_shard(const struct sdc_scope *scope, const char *name);

static inline bool sdc_shard_is_smoke(const struct sdc_shard *shard)
{
	return shard->row && shard->row->kind == SIDECAR_ROW_SMOKE;
}

/* Sees that the sources of @shard are still as they were when the scope was loaded. */
enum sidecar_status sdc_scope_recheck(
	const struct sdc_scope *scope, const struct sdc_shard *shard, struct sdc_report *report);

void sdc_scope_free(struct sdc_scope *scope);

#endif
