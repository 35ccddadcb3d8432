/* A NAME.backend.json and, after a NUL byte, the header that defines its ABI version. */
#include <string.h>

#include "tests/fuzz/fuzz.h"
#include "verify/contract/backend.h"

static char folder[SDC_PATH_MAX];

static void remove_folder(void)
{
	sdc_os_remove_tree(folder);
}

static void put(const char *name, const void *bytes, size_t size)
{
	char path[2 * SDC_PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	sdc_os_remove(SDC_WORKING_FOLDER, path);
	REQUIRE(sdc_os_create(SDC_WORKING_FOLDER, path, 0700, &fd) == 0);
	REQUIRE(sdc_os_write_at(fd, bytes, size, 0) == 0 && sdc_os_close(&fd) == 0);
}

static void make_folder(void)
{
	snprintf(folder, sizeof(folder), "%s/sidecar-fuzz-XXXXXX", sdc_os_temporary_folder());
	REQUIRE(sdc_os_make_unique_folder(folder) == 0 && atexit(remove_folder) == 0);
	put(".git", "", 0);
	put("b.cu", "", 0);
	put("build.sh", "", 0);
}

static void require_complete(const struct sdc_backend *backend)
{
	const cJSON *source;

	REQUIRE(backend->abi_version >= 1 && backend->status && backend->output);
	REQUIRE(backend->architectures.count > 0);
	REQUIRE(!backend->script || sdc_is_inner_path(backend->script));
	cJSON_ArrayForEach (source, backend->sources)
		REQUIRE(cJSON_IsString(source) && sdc_is_inner_path(source->valuestring));
	for (size_t i = 0; i < backend->architectures.count; i++)
		REQUIRE(backend->architectures.items[i].capability >= backend->min_capability);
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	size_t length = strnlen((const char *)data, size), skipped = MIN(length + 1, size);
	struct sdc_backend backend = { .name = "b" };

	if (!folder[0])
		make_folder();
	put("b.h", data + skipped, size - skipped);
	memcpy(backend.folder, folder, sizeof(folder));
	snprintf(backend.manifest, sizeof(backend.manifest), "%s", fuzz_file(data, length)->path);
	sdc_backend_read(&backend, report);
	sdc_backend_check_abi(&backend, report);
	if (report->errors == 0)
		require_complete(&backend);
	cJSON_Delete(backend.json);
	return sdc_report_verdict(report, NULL);
}
