#include "registry/gpu.h"

#include <string.h>

#include "binary/targets.h"
#include "registry/system.h"

/* How a variant's name, or the start of a library's, shows that it is for another GPU than CUDA's.
 */
static const struct {
	char name[8], words[3][8], libraries[3][14];
} other_kinds[] = {
	{ "Vulkan", { "vulkan" }, { "libvulkan.so", "vulkan-1.dll" } },
	{ "ROCm", { "rocm", "hip", "hipblas" }, { "libamdhip64", "amdhip64" } },
	{ "SYCL", { "sycl" }, { "libsycl", "sycl" } },
	{ "OpenCL", { "opencl" }, { "libOpenCL.so", "OpenCL.dll" } },
	{ "MUSA", { "musa" }, { "libmusart" } },
	{ "CANN", { "cann" }, { "libascendcl" } },
};

bool sdc_variant_is_for_cpu(const char *variant)
{
	return strncasecmp(variant, "cpu", 3) == 0;
}

bool sdc_is_vulkan_loader(const char *name)
{
	return strcmp(name, "libvulkan.so.1") == 0 || strcasecmp(name, "vulkan-1.dll") == 0;
}

bool sdc_is_declared_loader(const struct sdc_registry *registry, const char *name)
{
	return registry->vulkan && sdc_is_vulkan_loader(name);
}

static bool has_library(const struct sdc_registry *registry, const char *start)
{
	for (size_t i = 0; i < registry->library_count; i++) {
		if (strncasecmp(sdc_library_name(registry->libraries[i]), start, strlen(start)) ==
			0)
			return true;
	}
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_NEEDS) {
		if (strncasecmp(row->name, start, strlen(start)) == 0)
			return true;
	}
	return false;
}

static const char *find_other_kind(const struct sdc_registry *registry)
{
	for (size_t k = 0; k < ARRAY_LEN(other_kinds); k++) {
		for (size_t i = 0; i < ARRAY_LEN(other_kinds[k].libraries); i++) {
			const char *word = other_kinds[k].words[i],
				   *start = other_kinds[k].libraries[i];

			if ((word[0] && sdc_variant_names(registry->variant, word)) ||
				(start[0] && has_library(registry, start)))
				return other_kinds[k].name;
		}
	}
	return NULL;
}

const char *sdc_unchecked_gpu_advice(const struct sdc_registry *registry)
{
	if (strcmp(registry->unchecked_gpu, "Vulkan") == 0)
		return "add a SIDECAR_VULKAN row to its registry";
	if (strcmp(registry->unchecked_gpu, "ROCm") == 0 && !registry->hip)
		return "add a SIDECAR_HIP row to its registry";
	return "name this variant with --package, and its smoke test will tell";
}

/*
 * A backend with no kernels has no SIDECAR_CUDA row, but may compute with NVIDIA's libraries. Its
 * variant's name tells, or else theirs do.
 */
static bool seems_to_use_cuda(struct sdc_registry *registry)
{
	unsigned version = SDC_CUDA(sdc_cuda_major_of_variant(registry->variant), 0);
	bool uses = version > 0 || sdc_variant_names(registry->variant, "cuda");

	for (size_t i = 0; i < registry->library_count; i++) {
		const char *name = sdc_library_name(registry->libraries[i]);

		version = MAX(version, sdc_cuda_of_soname(name));
		uses |= !registry->libraries[i]->own && sdc_library_uses_gpu(name);
	}
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_NEEDS) {
		version = MAX(version, sdc_cuda_of_soname(row->name));
		uses |= sdc_library_uses_gpu(row->name);
	}
	registry->min_cuda = version;
	return uses;
}

void sdc_find_gpu_needs(struct sdc_registry *registry)
{
	const bool uses_cuda = seems_to_use_cuda(registry);
	const bool may_use_gpu = !sdc_variant_is_for_cpu(registry->variant);

	if (registry->vulkan)
		registry->gpu = SDC_GPU_VULKAN;
	/* Only Linux lists AMD's GPUs without ROCm. */
	else if (registry->hip && sdc_platform_is_windows(registry->platform))
		registry->unchecked_gpu = "ROCm";
	else if (registry->hip)
		registry->gpu = SDC_GPU_HIP;
	else if (registry->cuda || (uses_cuda && may_use_gpu && sdc_has_smoke_test(registry)))
		registry->gpu = SDC_GPU_CUDA;
	else if (may_use_gpu)
		registry->unchecked_gpu = find_other_kind(registry);
}
