#include "runtime/pass_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

static void add_text(struct sdc_sha256 *hash, const char *text)
{
	sdc_sha256_add(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* An unset variable adds nothing, so that the first release's keys stay valid. */
static void add_if_set(struct sdc_sha256 *hash, const char *variable)
{
	if (!getenv(variable))
		return;
	add_text(hash, variable);
	add_text(hash, getenv(variable));
}

/* Any write updates a file's change time. Device and inode numbers differ between containers. */
static bool add_file(struct sdc_sha256 *hash, const char *path)
{
	struct sdc_file_info info;

	if (!path || sdc_os_info(SDC_WORKING_FOLDER, path, &info) != 0)
		return false;
	add_text(hash, path);
	sdc_sha256_add(hash, &info.size, sizeof(info.size));
	sdc_sha256_add(hash, &info.modified, sizeof(info.modified));
	sdc_sha256_add(hash, &info.changed, sizeof(info.changed));
	return true;
}

bool sdc_pass_cache_key(const struct sdc_registry *registry, const struct sdc_load_plan *plan,
	const struct sdc_gpu *gpu, const char *hosting_probe, struct sdc_digest *key)
{
	struct sdc_digest package = sdc_registry_digest(registry);
	struct sdc_sha256 hash;
	bool known = true;

	sdc_sha256_start(&hash);
	add_text(&hash, SIDECAR_VERSION);
	sdc_sha256_add(&hash, &package, sizeof(package));
	for (size_t i = 0; i < plan->count; i++)
		known = known &&
			(plan->steps[i].kind != SDC_LOAD_EXTERNAL ||
				add_file(&hash, plan->steps[i].tested));
	/* These decide what the package's code finds when it opens a library by itself. */
	add_text(&hash, getenv("LD_LIBRARY_PATH"));
	add_text(&hash, getenv("LD_PRELOAD"));
	if (registry->cuda) {
		known = known && add_file(&hash, gpu->driver_path);
		sdc_sha256_add(&hash, &gpu->cuda_version, sizeof(gpu->cuda_version));
		sdc_sha256_add(&hash, &gpu->capability, sizeof(gpu->capability));
		sdc_sha256_add(&hash, gpu->uuid, sizeof(gpu->uuid));
		add_text(&hash, gpu->name);
		add_text(&hash, getenv("CUDA_FORCE_PTX_JIT"));
		add_text(&hash, getenv("CUDA_DISABLE_PTX_JIT"));
		add_if_set(&hash, "CUDA_FORCE_JIT");
		add_if_set(&hash, "CUDA_DISABLE_JIT");
	}
	if (hosting_probe)
		known = known && add_file(&hash, hosting_probe);
	*key = sdc_sha256_end(&hash);
	return known;
}

static bool path_of(const char *folder, const struct sdc_digest *key, char path[SDC_PATH_MAX])
{
	return snprintf(path, SDC_PATH_MAX, "%s/passed-1-%s", folder, sdc_hex(key).text) <
		SDC_PATH_MAX;
}

bool sdc_pass_cache_has(const char *folder, const struct sdc_digest *key)
{
	char path[SDC_PATH_MAX];
	struct sdc_file_info info;

	/* In a shared folder, another user's entry is not trusted. */
	return path_of(folder, key, path) &&
		sdc_os_link_info(SDC_WORKING_FOLDER, path, &info) == 0 &&
		info.kind == SDC_REGULAR_FILE && info.size == 0 && info.owned;
}

void sdc_pass_cache_add(const char *folder, const struct sdc_digest *key)
{
	char path[SDC_PATH_MAX];
	int fd;

	if (!path_of(folder, key, path) || sdc_make_folders(folder) != 0)
		return;
	sdc_os_create(SDC_WORKING_FOLDER, path, 0600, &fd);
	sdc_os_close(&fd);
}
