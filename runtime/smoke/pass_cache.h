/*
 * The cache behind the remember_in option. A passed smoke test is stored as an empty file, named
 * after a hash of everything that the result depends on.
 */
#ifndef SDC_RUNTIME_SMOKE_PASS_CACHE_H
#define SDC_RUNTIME_SMOKE_PASS_CACHE_H

#include "runtime/monitor.h"
#include "runtime/plan/plan.h"
#include "runtime/smoke/process.h"

/*
 * Computes that hash. @tested has the external libraries that the probe loaded, and @hosted says
 * that the probe was a host's program. Returns false if one of the files cannot be examined; the
 * cache must then not be used.
 */
bool sdc_pass_cache_key(const struct sdc_plan *plan, char *const *tested, const struct sdc_gpu *gpu,
	const struct sdc_probe_program *probe, bool hosted, struct sdc_digest *key);

/* The parts of that hash: what is known before any probe runs, and a file's identity. */
void sdc_pass_cache_hash_start(struct sdc_sha256 *hash, const struct sdc_registry *registry,
	const struct sdc_probe_program *probe);
void sdc_pass_cache_hash_text(struct sdc_sha256 *hash, const char *text);
bool sdc_pass_cache_hash_file(struct sdc_sha256 *hash, const char *path);

/* A file in the cache. Its name is its kind and then its key. */
struct sdc_cache_entry {
	const char *folder, *kind;
	struct sdc_digest key;
};

#define SDC_CACHE_PASSED "passed-1"

bool sdc_pass_cache_path(const struct sdc_cache_entry *entry, char path[SDC_PATH_MAX]);

/* For entries that are empty files. Errors are ignored: the test then runs again next time. */
bool sdc_pass_cache_has(const struct sdc_cache_entry *entry);
void sdc_pass_cache_add(const struct sdc_cache_entry *entry);

/*
 * Returns whether @pass exists, after waiting up to @ms for a process that is running that test. If
 * it does not, others may wait for this process, until sdc_pass_cache_release() is given *claim.
 */
bool sdc_pass_cache_claim(
	const struct sdc_cache_entry *pass, unsigned ms, struct sdc_monitor *monitor, int *claim);
void sdc_pass_cache_release(const struct sdc_cache_entry *pass, int *claim);

#endif
