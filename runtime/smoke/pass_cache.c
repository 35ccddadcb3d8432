#include "runtime/smoke/pass_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

void sdc_pass_cache_hash_text(struct sdc_sha256 *hash, const char *text)
{
	sdc_sha256_add(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* Any write updates a file's change time. Device and inode numbers differ between containers. */
bool sdc_pass_cache_hash_file(struct sdc_sha256 *hash, const char *path)
{
	struct sdc_file_info info;

	if (!path || sdc_os_info(SDC_WORKING_FOLDER, path, &info) != 0)
		return false;
	sdc_pass_cache_hash_text(hash, path);
	sdc_sha256_add(hash, &info.size, sizeof(info.size));
	sdc_sha256_add(hash, &info.modified, sizeof(info.modified));
	sdc_sha256_add(hash, &info.changed, sizeof(info.changed));
	return true;
}

void sdc_pass_cache_hash_start(struct sdc_sha256 *hash, const struct sdc_registry *registry,
	const struct sdc_probe_program *probe)
{
	static const char *const jit_variables[] = { "CUDA_FORCE_PTX_JIT", "CUDA_DISABLE_PTX_JIT",
		"CUDA_FORCE_JIT", "CUDA_DISABLE_JIT" };
	struct sdc_digest package = sdc_registry_digest(registry);

	sdc_sha256_start(hash);
	sdc_pass_cache_hash_text(hash, SIDECAR_VERSION);
	sdc_sha256_add(hash, &package, sizeof(package));
	sdc_pass_cache_hash_text(hash, sdc_os_cpu_identity().text);
	/* These decide what the package's code finds when it opens a library by itself. */
	sdc_pass_cache_hash_text(hash, probe->library_path);
	sdc_pass_cache_hash_text(hash, getenv("LD_PRELOAD"));
	for (size_t i = 0; registry->cuda && i < ARRAY_LEN(jit_variables); i++)
		sdc_pass_cache_hash_text(hash, getenv(jit_variables[i]));
}

bool sdc_pass_cache_key(const struct sdc_plan *plan, char *const *tested, const struct sdc_gpu *gpu,
	const struct sdc_probe_program *probe, bool hosted, struct sdc_digest *key)
{
	const struct sdc_registry *registry = plan->package->registry;
	struct sdc_sha256 hash;
	bool known = true;

	sdc_pass_cache_hash_start(&hash, registry, probe);
	for (size_t i = 0; i < plan->count; i++)
		known = known &&
			(plan->steps[i].kind != SDC_LOAD_EXTERNAL ||
				sdc_pass_cache_hash_file(&hash, tested[i]));
	if (registry->cuda) {
		known = known && sdc_pass_cache_hash_file(&hash, gpu->driver_path);
		sdc_sha256_add(&hash, &gpu->cuda_version, sizeof(gpu->cuda_version));
		sdc_sha256_add(&hash, &gpu->capability, sizeof(gpu->capability));
		sdc_sha256_add(&hash, gpu->uuid, sizeof(gpu->uuid));
		sdc_pass_cache_hash_text(&hash, gpu->name);
	}
	if (hosted && probe->path)
		known = known && sdc_pass_cache_hash_file(&hash, probe->path);
	*key = sdc_sha256_end(&hash);
	return known;
}

bool sdc_pass_cache_path(const struct sdc_cache_entry *entry, char path[SDC_PATH_MAX])
{
	return snprintf(path, SDC_PATH_MAX, "%s/%s-%s", entry->folder, entry->kind,
		       sdc_hex(&entry->key).text) < SDC_PATH_MAX;
}

bool sdc_pass_cache_has(const struct sdc_cache_entry *entry)
{
	char path[SDC_PATH_MAX];
	struct sdc_file_info info;

	/* In a shared folder, another user's entry is not trusted. */
	return sdc_pass_cache_path(entry, path) &&
		sdc_os_link_info(SDC_WORKING_FOLDER, path, &info) == 0 &&
		info.kind == SDC_REGULAR_FILE && info.size == 0 && sdc_os_is_owned(&info);
}

void sdc_pass_cache_add(const struct sdc_cache_entry *entry)
{
	char path[SDC_PATH_MAX];
	int fd;

	if (!sdc_pass_cache_path(entry, path) || sdc_make_folders(entry->folder) != 0)
		return;
	sdc_os_create(SDC_WORKING_FOLDER, path, 0600, &fd);
	sdc_os_close(&fd);
}

static bool claim_path(const struct sdc_cache_entry *pass, char path[SDC_PATH_MAX])
{
	return sdc_pass_cache_path(
		&(struct sdc_cache_entry){ pass->folder, "testing-1", pass->key }, path);
}

bool sdc_pass_cache_claim(
	const struct sdc_cache_entry *pass, unsigned ms, struct sdc_monitor *monitor, int *claim)
{
	char path[SDC_PATH_MAX];

	*claim = -1;
	if (!sdc_pass_cache_has(pass) && claim_path(pass, path) &&
		sdc_make_folders(pass->folder) == 0)
		*claim = sdc_claim(path, ms, monitor);
	return sdc_pass_cache_has(pass);
}

void sdc_pass_cache_release(const struct sdc_cache_entry *pass, int *claim)
{
	char path[SDC_PATH_MAX];

	if (claim_path(pass, path))
		sdc_claim_release(path, claim);
}
