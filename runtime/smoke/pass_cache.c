#include "runtime/smoke/pass_cache.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define PAUSE_MS 2

void sdc_pass_cache_hash_text(struct sdc_sha256 *hash, const char *text)
{
	sdc_sha256_add(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

/* An unset variable adds nothing, so that the first release's keys stay valid. */
static void add_if_set(struct sdc_sha256 *hash, const char *variable)
{
	if (!getenv(variable))
		return;
	sdc_pass_cache_hash_text(hash, variable);
	sdc_pass_cache_hash_text(hash, getenv(variable));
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

void sdc_pass_cache_hash_start(struct sdc_sha256 *hash, const struct sdc_registry *registry)
{
	struct sdc_digest package = sdc_registry_digest(registry);

	sdc_sha256_start(hash);
	sdc_pass_cache_hash_text(hash, SIDECAR_VERSION);
	sdc_sha256_add(hash, &package, sizeof(package));
}

/* These decide what the package's code finds when it opens a library by itself. */
static void add_linker_variables(struct sdc_sha256 *hash)
{
	sdc_pass_cache_hash_text(hash, getenv("LD_LIBRARY_PATH"));
	sdc_pass_cache_hash_text(hash, getenv("LD_PRELOAD"));
}

static void add_jit_variables(struct sdc_sha256 *hash)
{
	sdc_pass_cache_hash_text(hash, getenv("CUDA_FORCE_PTX_JIT"));
	sdc_pass_cache_hash_text(hash, getenv("CUDA_DISABLE_PTX_JIT"));
	add_if_set(hash, "CUDA_FORCE_JIT");
	add_if_set(hash, "CUDA_DISABLE_JIT");
}

void sdc_pass_cache_hash_environment(struct sdc_sha256 *hash, const struct sdc_registry *registry)
{
	add_linker_variables(hash);
	if (registry->cuda)
		add_jit_variables(hash);
}

bool sdc_pass_cache_key(const struct sdc_registry *registry, const struct sdc_load_plan *plan,
	const struct sdc_gpu *gpu, const char *hosting_probe, struct sdc_digest *key)
{
	struct sdc_sha256 hash;
	bool known = true;

	sdc_pass_cache_hash_start(&hash, registry);
	for (size_t i = 0; i < plan->count; i++)
		known = known &&
			(plan->steps[i].kind != SDC_LOAD_EXTERNAL ||
				sdc_pass_cache_hash_file(&hash, plan->steps[i].tested));
	add_linker_variables(&hash);
	if (registry->cuda) {
		known = known && sdc_pass_cache_hash_file(&hash, gpu->driver_path);
		sdc_sha256_add(&hash, &gpu->cuda_version, sizeof(gpu->cuda_version));
		sdc_sha256_add(&hash, &gpu->capability, sizeof(gpu->capability));
		sdc_sha256_add(&hash, gpu->uuid, sizeof(gpu->uuid));
		sdc_pass_cache_hash_text(&hash, gpu->name);
		add_jit_variables(&hash);
	}
	if (hosting_probe)
		known = known && sdc_pass_cache_hash_file(&hash, hosting_probe);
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

/* Returns -1 if it cannot be opened, or is another user's, whose pass would not count. */
static int open_claim(const char *path)
{
	struct sdc_file_info info;
	int fd = -1, error = sdc_os_create(SDC_WORKING_FOLDER, path, 0600, &fd);

	if (error == EEXIST && sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info) == 0 &&
		sdc_os_is_owned(&info))
		error = 0;
	if (error || sdc_os_move_high(&fd) != 0)
		sdc_os_close(&fd);
	return fd;
}

/*
 * The process that runs the test locks a file, and removes it afterwards. If it dies, the file
 * stays and one of the others gets the lock. If its test fails, the others all run theirs at once.
 */
bool sdc_pass_cache_claim(
	const struct sdc_cache_entry *pass, unsigned ms, struct sdc_monitor *monitor, int *claim)
{
	const int64_t deadline = sdc_os_now_ms() + ms;
	char path[SDC_PATH_MAX];
	int error = ENOENT;

	*claim = -1;
	if (sdc_pass_cache_has(pass))
		return true;
	if (claim_path(pass, path) && sdc_make_folders(pass->folder) == 0)
		*claim = open_claim(path);
	while (*claim >= 0 && (error = sdc_os_lock(*claim, SDC_LOCK_TRY)) == EWOULDBLOCK &&
		sdc_os_is_file_at(*claim, path) && sdc_os_now_ms() < deadline &&
		!sdc_is_cancelled(monitor)) {
		sdc_set_step(monitor, SIDECAR_STEP_WAITING);
		sdc_os_sleep_ms(PAUSE_MS);
	}
	if (*claim >= 0 && (error == EWOULDBLOCK || !sdc_os_is_file_at(*claim, path)))
		sdc_os_close(claim);
	return sdc_pass_cache_has(pass);
}

void sdc_pass_cache_release(const struct sdc_cache_entry *pass, int *claim)
{
	char path[SDC_PATH_MAX];

	if (*claim >= 0 && claim_path(pass, path))
		sdc_os_remove(SDC_WORKING_FOLDER, path);
	sdc_os_close(claim);
}
