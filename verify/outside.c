#include "verify/outside.h"

#include <stdlib.h>
#include <string.h>

#include "binary/dynsym.h"
#include "common/file.h"
#include "registry/gpu.h"
#include "registry/system.h"
#include "runtime/gpu/vulkan.h"
#include "verify/audit/nvidia.h"
#include "verify/audit/rules.h"

static void add_library(void *context, const char *path)
{
	struct sdc_outside_libraries *libraries = context;
	struct sdc_outside_library *items =
		sdc_grow(libraries->items, libraries->count, sizeof(*items));
	struct sdc_outside_library added = { .path = items ? strdup(path) : NULL };

	if (items)
		libraries->items = items;
	/* A library that cannot be read is still known by its file name. */
	if (!added.path || sdc_dynamic_read_path(path, &added.dynamic) == ENOMEM)
		libraries->error = ENOMEM;
	if (added.path)
		items[libraries->count++] = added;
}

struct sdc_outside_listener sdc_outside_listener(struct sdc_outside_libraries *libraries)
{
	return (struct sdc_outside_listener){ add_library, libraries };
}

static bool has_name(const struct sdc_outside_library *library, const char *name)
{
	return strcmp(sdc_base_name(library->path), name) == 0 ||
		(library->dynamic.soname && strcmp(library->dynamic.soname, name) == 0);
}

/* The C library opens modules of its own, for users' names and for character sets. */
static bool comes_with_machine(const char *path)
{
	const char *name = sdc_base_name(path);

	return sdc_is_base_library(name) || sdc_comes_with_driver(name) ||
		sdc_starts_with(name, "libnss_") || strstr(path, "/gconv/");
}

/* The Vulkan loader opens every driver and layer that is installed, and they export one of these.
 */
static bool is_vulkan_driver(const struct sdc_outside_library *library)
{
	static const char *const entries[] = { "vk_icdGetInstanceProcAddr",
		"vk_icdNegotiateLoaderICDInterfaceVersion",
		"vkNegotiateLoaderLayerInterfaceVersion", "vkGetInstanceProcAddr" };
	struct sdc_dynsym table = { 0 };
	bool found = false;

	if (has_name(library, SDC_VULKAN_LOADER))
		return false;
	sdc_dynsym_read_path(library->path, &table);
	for (size_t i = 0; i < ARRAY_LEN(entries); i++) {
		const struct sdc_symbol *symbol = sdc_dynsym_find(&table, entries[i]);

		found |= symbol && symbol->defined;
	}
	sdc_dynsym_free(&table);
	return found;
}

/* PyTorch's CUDA build requires these of NVIDIA's wheels, and opens them when it is imported. */
static bool comes_with_torch(const char *name)
{
	static const char *const starts[] = { "libcublas", "libcudart.", "libcudnn", "libcufft.",
		"libcufile.", "libcupti.", "libcurand.", "libcusolver.", "libcusparse", "libnccl.",
		"libnvJitLink.", "libnvrtc", "libnvshmem_host.", "libnvToolsExt." };

	for (size_t i = 0; i < ARRAY_LEN(starts); i++) {
		if (sdc_starts_with(name, starts[i]))
			return true;
	}
	return false;
}

/*
 * A test in Python may import any module that is installed. NVIDIA's wheels have no modules, so a
 * library of theirs is expected only if such a module needs it.
 */
static bool comes_with_python(const char *path, bool with_torch)
{
	if (strstr(path, "-packages/nvidia/"))
		return with_torch && comes_with_torch(sdc_base_name(path));
	return strstr(path, "/lib-dynload/") || strstr(path, "/site-packages/") ||
		strstr(path, "/dist-packages/") || strstr(path, "/DLLs/");
}

static bool is_declared(const struct sdc_outside_library *library,
	const struct sdc_registry *registry, const struct sdc_search_places *places)
{
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_NEEDS) {
		char path[SDC_PATH_MAX];

		if (has_name(library, row->name) ||
			(sdc_search(places, NULL, row->name, path) &&
				sdc_os_is_same_file(path, library->path)))
			return true;
	}
	return (registry->vulkan && has_name(library, SDC_VULKAN_LOADER)) ||
		(library->dynamic.soname && sdc_is_base_library(library->dynamic.soname));
}

static void expect(struct sdc_outside_libraries *libraries, struct sdc_outside_library *library)
{
	if (library->expected)
		return;
	library->expected = true;
	for (size_t n = 0; n < library->dynamic.need_count; n++) {
		for (size_t i = 0; i < libraries->count; i++) {
			if (has_name(&libraries->items[i], library->dynamic.needs[n]))
				expect(libraries, &libraries->items[i]);
		}
	}
}

enum sidecar_status sdc_outside_check(struct sdc_outside_libraries *libraries,
	const struct sdc_registry *registry, const struct sdc_search_places *places,
	enum sdc_level level, struct sdc_report *report)
{
	bool *used = libraries->error ? NULL : calloc(registry->count, sizeof(*used));
	enum sidecar_status status = SIDECAR_OK;
	bool with_torch = false;

	if (!used)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < libraries->count; i++)
		with_torch |= has_name(&libraries->items[i], "libtorch_cuda.so");
	for (size_t i = 0; i < libraries->count; i++) {
		struct sdc_outside_library *library = &libraries->items[i];

		if (comes_with_machine(library->path) || is_declared(library, registry, places) ||
			(registry->python && comes_with_python(library->path, with_torch)) ||
			is_vulkan_driver(library))
			expect(libraries, library);
	}
	for (size_t i = 0; i < libraries->count; i++) {
		struct sdc_outside_library *library = &libraries->items[i];

		if (!library->expected &&
			sdc_find_waiver(
				registry, SDC_RULE_UNDECLARED, sdc_base_name(library->path), used))
			expect(libraries, library);
	}
	for (size_t i = 0; i < libraries->count; i++) {
		const char *path = libraries->items[i].path;

		if (!libraries->items[i].expected)
			status = sdc_rule_add(report, level, SDC_RULE_UNDECLARED,
				sdc_base_name(path), path,
				"the smoke test loaded this, but it is neither in the package nor "
				"declared, so a user's machine may lack it" SDC_FIX
				"put it in the stage, add SIDECAR_NEEDS(\"%s\")",
				sdc_base_name(path));
	}
	/* That is advice for whoever makes the release. */
	if (level == SDC_ERROR)
		sdc_warn_of_unused_waivers(registry, SDC_RULE_UNDECLARED, used, report);
	free(used);
	return status;
}

void sdc_outside_free(struct sdc_outside_libraries *libraries)
{
	for (size_t i = 0; i < libraries->count; i++) {
		free(libraries->items[i].path);
		sdc_dynamic_free(&libraries->items[i].dynamic);
	}
	free(libraries->items);
	*libraries = (struct sdc_outside_libraries){ 0 };
}
