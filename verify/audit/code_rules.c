/* The audit's rules for device code: declared targets, coverage module by module, and traps. */
#include "verify/audit/rules.h"

#include <stdio.h>
#include <string.h>

#include "binary/cuda/coverage.h"

struct judge {
	struct sdc_auditor *auditor;
	struct sdc_atlas atlas;
	struct sdc_targets declared, held;
	const char *first_file; /* that holds a kernel */
};

struct phrase {
	char text[40];
};

static struct phrase device_phrase(unsigned capability)
{
	struct phrase phrase = { "devices still to come" };

	if (capability != SDC_FUTURE_DEVICE)
		snprintf(phrase.text, sizeof(phrase.text), "a device of capability %u.%u",
			capability / 10, capability % 10);
	return phrase;
}

/* Whether the registry says that the backend does not launch @kernel on this device. */
static bool is_excused(
	const struct judge *judge, const struct sdc_kernel *kernel, unsigned capability)
{
	SDC_EACH_ROW (row, judge->auditor->registry, SIDECAR_ROW_KERNEL_NEEDS) {
		if (capability < row->number[0] && sdc_name_matches(row->name, kernel->name))
			return true;
	}
	return false;
}

/* A cubin for a family runs where the plain one does, and `cuobjdump -lelf` spells both alike. */
static bool is_among(const struct sdc_targets *targets, struct sdc_target wanted)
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

static const struct sdc_kernel *missing_kernel(
	const struct judge *judge, const struct sdc_module *module, unsigned capability)
{
	struct sdc_machine machine = { capability, 0 };
	enum sdc_fit fit = sdc_module_fit(&judge->atlas, module, machine);

	if (fit == SDC_FIT_IGNORED || fit == SDC_FIT_UNKNOWN)
		return NULL;
	for (size_t i = 0; i < module->image_count; i++) {
		for (size_t k = 0; k < module->images[i].kernel_count; k++) {
			const struct sdc_kernel *kernel = &module->images[i].kernels[k];

			if (sdc_kernel_is_absent(&judge->atlas, module, &module->images[i],
				    kernel->key, machine) &&
				!is_excused(judge, kernel, capability))
				return kernel;
		}
	}
	return NULL;
}

static void check_coverage(const struct judge *judge, const char *file, struct sdc_target target)
{
	struct sdc_devices devices = sdc_devices_of(target);
	struct sdc_target_name name = sdc_target_name(target);
	const struct sdc_code *code = judge->atlas.code;

	for (size_t d = 0; d < devices.count; d++) {
		const struct sdc_kernel *example = NULL;
		struct sdc_targets has = { 0 };
		size_t lacking = 0, total = 0;

		for (size_t m = 0; m < code->count; m++) {
			const struct sdc_module *module = &code->modules[m];
			const struct sdc_kernel *kernel;

			if (module->file != file || sdc_module_is_empty(module))
				continue;
			total++;
			kernel = missing_kernel(judge, module, devices.items[d]);
			if (!kernel || lacking++ > 0)
				continue;
			example = kernel;
			for (size_t i = 0; i < module->image_count; i++) {
				if (sdc_image_kernel(&module->images[i], kernel->key))
					sdc_targets_add(&has, module->images[i].target);
			}
		}
		if (!example)
			continue;
		sdc_find(judge->auditor, SDC_ERROR, SDC_RULE_COVERAGE, name.text, file,
			"%s is declared, but %s lacks code in %zu of its %zu modules: the kernel "
			"%.300s is built only for %.200s; give every source file the same -gencode "
			"flags, add SIDECAR_KERNEL_NEEDS",
			name.text, device_phrase(devices.items[d]).text, lacking, total,
			example->name, sdc_targets_list(&has).text);
		return;
	}
}

static void check_targets(const struct judge *judge)
{
	struct sdc_auditor *auditor = judge->auditor;

	for (size_t i = 0; i < judge->declared.count; i++) {
		struct sdc_target target = judge->declared.items[i];
		struct sdc_target_name name = sdc_target_name(target);

		if (!is_among(&judge->held, target) &&
			sdc_find(auditor, SDC_ERROR, SDC_RULE_TARGET, name.text, judge->first_file,
				"SIDECAR_CUDA declares %s, but the code is built for %.400s; build "
				"with -gencode arch=compute_%s,code=%s, correct the row",
				name.text, sdc_targets_list(&judge->held).text,
				strchr(name.text, '_') + 1, name.text))
			continue;
		for (size_t f = 0; f < auditor->survey.count; f++)
			check_coverage(judge, auditor->survey.files[f].name, target);
	}
	for (size_t i = 0; i < judge->held.count; i++) {
		struct sdc_target_name name = sdc_target_name(judge->held.items[i]);

		if (!is_among(&judge->declared, judge->held.items[i]))
			sdc_find(auditor, SDC_WARNING, SDC_RULE_TARGET, name.text,
				judge->first_file,
				"the code is also built for %s, which SIDECAR_CUDA does not "
				"declare, and hosts go by the row; declare it, stop building it",
				name.text);
	}
}

/* The first device, of those that the declared targets admit, that would launch the trap; or 0. */
static unsigned first_victim(const struct judge *judge, const struct sdc_module *module,
	const struct sdc_image *image, const struct sdc_kernel *kernel, bool lower)
{
	for (size_t t = 0; t < judge->declared.count; t++) {
		struct sdc_devices devices = sdc_devices_of(judge->declared.items[t]);

		for (size_t d = 0; d < devices.count; d++) {
			struct sdc_machine machine = { devices.items[d], 0 };

			if (sdc_module_choose(module, machine) == image &&
				!is_excused(judge, kernel, machine.capability) &&
				(lower ||
					sdc_kernel_is_lost(
						&judge->atlas, module, image, kernel, machine)))
				return machine.capability;
		}
	}
	return 0;
}

static void check_trap(const struct judge *judge, const struct sdc_module *module,
	const struct sdc_image *image, const struct sdc_kernel *kernel,
	const struct sdc_image *real)
{
	bool lower = real->target.capability < image->target.capability;
	unsigned victim = first_victim(judge, module, image, kernel, lower);
	char fix[160] = "build a working target for that device";

	if (!victim)
		return;
	if (victim < real->target.capability)
		snprintf(fix, sizeof(fix),
			"if the backend never launches it there add SIDECAR_KERNEL_NEEDS(\"its "
			"name\", %u), else stop declaring that target",
			real->target.capability);
	sdc_find(judge->auditor, lower ? SDC_WARNING : SDC_ERROR, SDC_RULE_TRAP, kernel->name,
		module->file,
		"the kernel %.400s only traps in %s, which %s would run, and has a real body in "
		"%s; %s",
		kernel->name, sdc_target_name(image->target).text, device_phrase(victim).text,
		sdc_target_name(real->target).text, fix);
}

static void check_traps(const struct judge *judge, const struct sdc_facts *facts)
{
	const struct sdc_code *code = judge->atlas.code;
	const struct sdc_image *unknown = NULL;
	size_t stubs = 0;

	for (size_t m = 0; m < code->count; m++) {
		const struct sdc_module *module = &code->modules[m];

		for (size_t i = 0; module->file == facts->name && i < module->image_count; i++) {
			const struct sdc_image *image = &module->images[i], *real;

			if (image->traps_unknown && image->kernel_count > 0 &&
				is_among(&judge->declared, image->target))
				unknown = image;
			for (size_t k = 0; k < image->kernel_count; k++) {
				if (!image->kernels[k].traps)
					continue;
				real = sdc_real_body(
					&judge->atlas, module, image, image->kernels[k].key);
				if (real)
					check_trap(judge, module, image, &image->kernels[k], real);
				else
					stubs += sdc_is_first_image_with(
						module, i, image->kernels[k].key);
			}
		}
	}
	if (stubs)
		sdc_note(judge->auditor->report, facts->name,
			"%zu kernel%s on every target, as unused template cases do", stubs,
			stubs == 1 ? " traps" : "s trap");
	if (unknown)
		sdc_find(judge->auditor, SDC_ERROR, SDC_RULE_UNREADABLE,
			sdc_target_name(unknown->target).text, facts->name,
			"sidecar cannot read the instructions of %s, so its kernels were not "
			"checked for traps; use a later sidecar",
			sdc_target_name(unknown->target).text);
}

bool sdc_bundled_suffice(const struct sdc_auditor *auditor)
{
	struct sdc_targets declared;

	sdc_targets_parse(auditor->registry->cuda->name, &declared);
	for (size_t i = 0; i < declared.count; i++) {
		if (!is_among(&auditor->bundled, declared.items[i]))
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

		if (!is_among(&auditor->bundled, declared.items[i]))
			sdc_find(auditor, SDC_ERROR, SDC_RULE_TARGET, name.text, file,
				"SIDECAR_CUDA declares %s, but the kernels are all in bundled "
				"libraries, which are built for %.400s; correct the row",
				name.text, sdc_targets_list(&auditor->bundled).text);
	}
}

static void check_row(const struct judge *judge)
{
	struct sdc_auditor *auditor = judge->auditor;
	const struct sdc_registry *registry = auditor->registry;
	const struct sidecar_record *library =
		sdc_registry_next(registry, NULL, SIDECAR_ROW_LIBRARY);
	const char *file = library ? library->name : registry->files[0].name;

	if (!registry->cuda && judge->first_file)
		sdc_find(auditor, SDC_ERROR, SDC_RULE_DEVICE_CODE, judge->first_file,
			judge->first_file,
			"holds device code, but the registry has no SIDECAR_CUDA row, so no host "
			"would check the GPU; add SIDECAR_CUDA(\"%.400s\")",
			sdc_targets_list(&judge->held).text);
	if (auditor->bundled.count > 0)
		check_bundled_targets(auditor, file);
	else if (registry->cuda && !judge->first_file && !auditor->incomplete)
		sdc_find(auditor, SDC_ERROR, SDC_RULE_DEVICE_CODE, file, file,
			"SIDECAR_CUDA declares %s, but the package's libraries and data files "
			"hold no kernel; build it with CUDA, name the library that has the kernels "
			"with SIDECAR_LIBRARY",
			registry->cuda->name);
}

void sdc_audit_code(struct sdc_auditor *auditor)
{
	const struct sdc_code *code = &auditor->survey.code;
	struct judge judge = { auditor, .held = sdc_code_targets(code) };
	enum sidecar_status status = sdc_atlas_make(code, &judge.atlas, auditor->report);

	auditor->status = sdc_worse(auditor->status, status);
	for (size_t m = 0; m < code->count && !judge.first_file; m++) {
		if (code->modules[m].image_count > 0 && !sdc_module_is_empty(&code->modules[m]))
			judge.first_file = code->modules[m].file;
	}
	check_row(&judge);
	if (status == SIDECAR_OK && judge.first_file && auditor->registry->cuda) {
		sdc_targets_parse(auditor->registry->cuda->name, &judge.declared);
		check_targets(&judge);
		for (size_t f = 0; f < auditor->survey.count; f++)
			check_traps(&judge, &auditor->survey.files[f]);
	}
	sdc_atlas_free(&judge.atlas);
}
