/*
 * The audit's rules for device code: it is built for the targets that SIDECAR_CUDA declares, every
 * module has each kernel for each of them, and no declared GPU would run a kernel that only traps.
 */
#include "verify/audit/rules.h"

#include <stdio.h>
#include <string.h>

#include "binary/cuda/coverage.h"
#include "registry/fields.h"

struct code_check {
	struct sdc_auditor *auditor;
	struct sdc_kernel_index index;
	struct sdc_targets declared, built;
	const char *first_file; /* the first file that has a kernel, or NULL */
};

struct device_text {
	char text[40];
};

static struct device_text describe_device(unsigned capability)
{
	struct device_text description = { "devices still to come" };

	if (capability != SDC_FUTURE_DEVICE)
		snprintf(description.text, sizeof(description.text), "a device of capability %u.%u",
			capability / 10, capability % 10);
	return description;
}

/* Whether a SIDECAR_KERNEL_NEEDS row says that @kernel is not launched on this device. */
static bool is_never_launched(
	const struct code_check *check, const struct sdc_kernel *kernel, unsigned capability)
{
	SDC_EACH_ROW (row, check->auditor->registry, SIDECAR_ROW_KERNEL_NEEDS) {
		if (capability < sdc_row_capability(row) &&
			sdc_name_matches(row->name, kernel->name))
			return true;
	}
	return false;
}

/*
 * A family cubin (sm_100f) and a plain one (sm_100) count as the same target: they run on the same
 * devices, and `cuobjdump -lelf` shows both with the same name.
 */
static bool has_target(const struct sdc_targets *targets, struct sdc_target wanted)
{
	for (size_t i = 0; i < targets->count; i++) {
		struct sdc_target target = targets->items[i];

		if (!target.ptx && target.suffix != 'a' && wanted.suffix != 'a')
			target.suffix = wanted.suffix;
		if (sdc_target_equal(target, wanted))
			return true;
	}
	return false;
}

/* The first kernel of @module that has no code for this device, or NULL. */
static const struct sdc_kernel *missing_kernel(
	const struct code_check *check, const struct sdc_module *module, unsigned capability)
{
	struct sdc_machine machine = { capability, 0 };
	enum sdc_fit fit = sdc_module_fit(&check->index, module, machine);

	if (fit == SDC_FIT_IGNORED || fit == SDC_FIT_UNKNOWN)
		return NULL;
	for (size_t i = 0; i < module->image_count; i++) {
		for (size_t k = 0; k < module->images[i].kernel_count; k++) {
			const struct sdc_kernel *kernel = &module->images[i].kernels[k];

			if (sdc_kernel_is_absent(&check->index, module, &module->images[i],
				    kernel->key, machine) &&
				!is_never_launched(check, kernel, capability))
				return kernel;
		}
	}
	return NULL;
}

/* Reports the first device of @target for which a module in @file lacks a kernel. */
static void check_coverage(
	const struct code_check *check, const char *file, struct sdc_target target)
{
	struct sdc_devices devices = sdc_devices_of(target);
	struct sdc_target_name name = sdc_target_name(target);
	const struct sdc_code *code = check->index.code;

	for (size_t d = 0; d < devices.count; d++) {
		const struct sdc_kernel *example = NULL;
		struct sdc_targets built_for = { 0 };
		size_t lacking = 0, total = 0;

		for (size_t m = 0; m < code->count; m++) {
			const struct sdc_module *module = &code->modules[m];
			const struct sdc_kernel *kernel;

			if (module->file != file || sdc_module_is_empty(module))
				continue;
			total++;
			kernel = missing_kernel(check, module, devices.items[d]);
			if (!kernel || lacking++ > 0)
				continue;
			example = kernel;
			for (size_t i = 0; i < module->image_count; i++) {
				if (sdc_image_kernel(&module->images[i], kernel->key))
					sdc_targets_add(&built_for, module->images[i].target);
			}
		}
		if (!example)
			continue;
		sdc_rule_report(check->auditor, SDC_ERROR, SDC_RULE_COVERAGE, name.text, file,
			"%s is declared, but %s lacks code in %zu of its %zu modules: the kernel "
			"%.300s is built only for %.200s" SDC_FIX
			"give every source file the same -gencode flags, add SIDECAR_KERNEL_NEEDS",
			name.text, describe_device(devices.items[d]).text, lacking, total,
			example->name, sdc_targets_list(&built_for).text);
		return;
	}
}

static void check_targets(const struct code_check *check)
{
	struct sdc_auditor *auditor = check->auditor;

	for (size_t i = 0; i < check->declared.count; i++) {
		struct sdc_target target = check->declared.items[i];
		struct sdc_target_name name = sdc_target_name(target);

		if (!has_target(&check->built, target) &&
			sdc_rule_report(auditor, SDC_ERROR, SDC_RULE_TARGET, name.text,
				check->first_file,
				"SIDECAR_CUDA declares %s, but the code is built for %.400s" SDC_FIX
				"build with -gencode arch=compute_%s,code=%s, correct the row",
				name.text, sdc_targets_list(&check->built).text,
				strchr(name.text, '_') + 1, name.text))
			continue;
		for (size_t f = 0; f < auditor->binaries.count; f++)
			check_coverage(check, auditor->binaries.files[f].name, target);
	}
	for (size_t i = 0; i < check->built.count; i++) {
		struct sdc_target_name name = sdc_target_name(check->built.items[i]);

		if (!has_target(&check->declared, check->built.items[i]))
			sdc_rule_report(auditor, SDC_WARNING, SDC_RULE_TARGET, name.text,
				check->first_file,
				"the code is also built for %s, which SIDECAR_CUDA does not "
				"declare, and hosts go by the row" SDC_FIX
				"declare it, stop building it",
				name.text);
	}
}

/*
 * The capability of the first declared device that would run the trapping @kernel in @image, or 0.
 * @works_on_older means that the kernel has a working body for an older target.
 */
static unsigned first_trapping_device(const struct code_check *check,
	const struct sdc_module *module, const struct sdc_image *image,
	const struct sdc_kernel *kernel, bool works_on_older)
{
	for (size_t t = 0; t < check->declared.count; t++) {
		struct sdc_devices devices = sdc_devices_of(check->declared.items[t]);

		for (size_t d = 0; d < devices.count; d++) {
			struct sdc_machine machine = { devices.items[d], 0 };

			if (sdc_module_choose(module, machine) == image &&
				!is_never_launched(check, kernel, machine.capability) &&
				(works_on_older ||
					sdc_kernel_traps_on(
						&check->index, module, image, kernel, machine)))
				return machine.capability;
		}
	}
	return 0;
}

/*
 * @kernel only traps in @image, and has a working body in @working. This is a warning if the
 * working target is the older one, and otherwise an error.
 */
static void check_trap(const struct code_check *check, const struct sdc_module *module,
	const struct sdc_image *image, const struct sdc_kernel *kernel,
	const struct sdc_image *working)
{
	bool works_on_older = working->target.capability < image->target.capability;
	unsigned capability = first_trapping_device(check, module, image, kernel, works_on_older);
	char fix[160] = "build a working target for that device";

	if (!capability)
		return;
	if (capability < working->target.capability)
		snprintf(fix, sizeof(fix),
			"if the backend never launches it there add SIDECAR_KERNEL_NEEDS(\"its "
			"name\", %u), else stop declaring that target",
			working->target.capability);
	sdc_rule_report(check->auditor, works_on_older ? SDC_WARNING : SDC_ERROR, SDC_RULE_TRAP,
		kernel->name, module->file,
		"the kernel %.400s only traps in %s, which %s would run, and has a real body in "
		"%s" SDC_FIX "%s",
		kernel->name, sdc_target_name(image->target).text, describe_device(capability).text,
		sdc_target_name(working->target).text, fix);
}

/* A kernel that traps on every target is taken for a placeholder, and is only counted. */
static void check_traps(const struct code_check *check, const struct sdc_binary_info *binary)
{
	const struct sdc_code *code = check->index.code;
	const struct sdc_image *unknown = NULL;
	size_t stubs = 0;

	for (size_t m = 0; m < code->count; m++) {
		const struct sdc_module *module = &code->modules[m];

		for (size_t i = 0; module->file == binary->name && i < module->image_count; i++) {
			const struct sdc_image *image = &module->images[i], *working;

			if (image->traps_unknown && image->kernel_count > 0 &&
				has_target(&check->declared, image->target))
				unknown = image;
			for (size_t k = 0; k < image->kernel_count; k++) {
				if (!image->kernels[k].traps)
					continue;
				working = sdc_find_working_image(
					&check->index, module, image, image->kernels[k].key);
				if (working)
					check_trap(
						check, module, image, &image->kernels[k], working);
				else
					stubs += sdc_is_first_image_with(
						module, i, image->kernels[k].key);
			}
		}
	}
	if (stubs)
		sdc_note(check->auditor->report, binary->name,
			"%zu kernel%s on every target, as unused template cases do", stubs,
			stubs == 1 ? " traps" : "s trap");
	if (unknown)
		sdc_rule_report(check->auditor, SDC_ERROR, SDC_RULE_UNREADABLE,
			sdc_target_name(unknown->target).text, binary->name,
			"sidecar cannot read the instructions of %s, so its kernels were not "
			"checked for traps" SDC_FIX "use a later sidecar",
			sdc_target_name(unknown->target).text);
}

bool sdc_bundled_targets_complete(const struct sdc_auditor *auditor)
{
	struct sdc_targets declared;

	sdc_targets_parse(auditor->registry->cuda->name, &declared);
	for (size_t i = 0; i < declared.count; i++) {
		if (!has_target(&auditor->bundled_targets, declared.items[i]))
			return false;
	}
	return true;
}

static void check_bundled_targets(struct sdc_auditor *auditor, const char *file)
{
	struct sdc_targets declared;

	sdc_targets_parse(auditor->registry->cuda->name, &declared);
	for (size_t i = 0; i < declared.count; i++) {
		struct sdc_target_name name = sdc_target_name(declared.items[i]);

		if (!has_target(&auditor->bundled_targets, declared.items[i]))
			sdc_rule_report(auditor, SDC_ERROR, SDC_RULE_TARGET, name.text, file,
				"SIDECAR_CUDA declares %s, but the kernels are all in bundled "
				"libraries, which are built for %.400s" SDC_FIX "correct the row",
				name.text, sdc_targets_list(&auditor->bundled_targets).text);
	}
}

/* The registry must have a SIDECAR_CUDA row if, and only if, the package has kernels. */
static void check_cuda_row(const struct code_check *check)
{
	struct sdc_auditor *auditor = check->auditor;
	const struct sdc_registry *registry = auditor->registry;
	const struct sidecar_record *library =
		sdc_registry_next(registry, NULL, SIDECAR_ROW_LIBRARY);
	const char *file = library ? library->name : registry->files[0].name;

	if (!registry->cuda && check->first_file)
		sdc_rule_report(auditor, SDC_ERROR, SDC_RULE_DEVICE_CODE, check->first_file,
			check->first_file,
			"holds device code, but the registry has no SIDECAR_CUDA row, so no host "
			"would check the GPU" SDC_FIX "add SIDECAR_CUDA(\"%.400s\")",
			sdc_targets_list(&check->built).text);
	if (auditor->bundled_targets.count > 0)
		check_bundled_targets(auditor, file);
	else if (registry->cuda && !check->first_file && !auditor->incomplete)
		sdc_rule_report(auditor, SDC_ERROR, SDC_RULE_DEVICE_CODE, file, file,
			"SIDECAR_CUDA declares %s, but the package's libraries and data files "
			"hold no kernel" SDC_FIX "build it with CUDA, name the library that has "
			"the kernels with SIDECAR_LIBRARY",
			registry->cuda->name);
}

void sdc_audit_code(struct sdc_auditor *auditor)
{
	const struct sdc_code *code = &auditor->binaries.code;
	struct code_check check = { auditor, .built = sdc_code_targets(code) };
	enum sidecar_status status = sdc_kernel_index_make(code, &check.index, auditor->report);

	auditor->status = sdc_worse(auditor->status, status);
	for (size_t m = 0; m < code->count && !check.first_file; m++) {
		if (code->modules[m].image_count > 0 && !sdc_module_is_empty(&code->modules[m]))
			check.first_file = code->modules[m].file;
	}
	check_cuda_row(&check);
	if (status == SIDECAR_OK && check.first_file && auditor->registry->cuda) {
		sdc_targets_parse(auditor->registry->cuda->name, &check.declared);
		check_targets(&check);
		for (size_t f = 0; f < auditor->binaries.count; f++)
			check_traps(&check, &auditor->binaries.files[f]);
	}
	sdc_kernel_index_free(&check.index);
}
