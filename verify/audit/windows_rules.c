/* The rules for a Windows package's names, machine types, manifests and dependencies. */
#include "verify/audit/windows_rules.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "registry/dlls.h"
#include "runtime/smoke/probe_format.h"

/*
 * A host refuses a library with such a fault. It does not load a binary that is pinned as data, so
 * there the fault can be waived, under @name.
 */
SDC_PRINTF(4, 5)
static void report_fault(struct sdc_auditor *auditor, const struct sdc_file *file, const char *name,
	const char *format, ...)
{
	struct sdc_finding_part cause, fix;
	va_list arguments;

	va_start(arguments, format);
	sdc_format_finding(&cause, &fix, format, arguments);
	va_end(arguments);
	if (name && !file->library)
		sdc_rule_report(auditor, SDC_ERROR, SDC_RULE_DATA_BINARY, name, file->name,
			"%s" SDC_FIX "%s", cause.text, fix.text);
	else
		auditor->status = sdc_worse(auditor->status,
			sdc_fail(auditor->report, SIDECAR_CONTRACT_VIOLATED, file->name,
				"%s" SDC_FIX "%s", cause.text, fix.text));
}

static void check_name(struct sdc_auditor *auditor, const struct sdc_file *file)
{
	const struct sdc_problem problem = sdc_check_windows_name(file->name);
	const char *name = sdc_base_name(file->name);

	if (problem.cause)
		report_fault(auditor, file, NULL, "cannot be installed: %s" SDC_FIX "%s",
			problem.cause, problem.fix);
	if (sdc_dll_is_never_bundled(name))
		report_fault(auditor, file, auditor->registry->smoke ? NULL : file->name,
			SDC_SYSTEM_DLL_FINDING, name);
}

static void check_headers(struct sdc_auditor *auditor, const struct sdc_windows_binary *binary)
{
	const struct sdc_pe_summary *pe = &binary->info->pe;
	const char *actual = sdc_binary_platform(binary->info);
	const char *declared = auditor->registry->platform;
	const struct sdc_file *file = binary->file;

	if (!actual || strcmp(actual, declared) != 0)
		report_fault(auditor, file, file->name,
			"is built for %s (machine type 0x%04x), but the registry's platform is "
			"%s" SDC_FIX "build it for that, or correct SIDECAR_PACKAGE",
			actual ? actual : "an unknown CPU", pe->machine, declared);
	if (file->library && !pe->is_dll)
		report_fault(auditor, file, NULL,
			"is pinned as a library, but is a program" SDC_FIX
			"link it with /DLL or -shared");
	if (file->library && pe->redirects)
		report_fault(auditor, file, NULL,
			"its manifest names \"%s\", which would make Windows load a file that "
			"nothing has verified" SDC_FIX
			"link it without that part of the manifest, or with /MANIFEST:NO",
			pe->redirected);
}

static void check_dependency(struct sdc_auditor *auditor, const struct sdc_file *file,
	const struct sdc_pe_import *import)
{
	static const char *const verbs[] = { [SDC_IMPORT_STATIC] = "needs",
		[SDC_IMPORT_DELAYED] = "delay-loads",
		[SDC_IMPORT_FORWARDED] = "forwards exports to" };
	const char *name = import->library, *verb = verbs[import->kind];
	const struct sdc_file *found;
	const enum sdc_dll_source source = sdc_dll_find(auditor->registry, name, &found);

	if (strpbrk(name, "/\\"))
		report_fault(auditor, file, name,
			"%s the path %.300s, which would load bytes that nothing has "
			"verified" SDC_FIX "link it to that DLL by its name alone",
			verb, name);
	else if (source == SDC_DLL_UNKNOWN && !sdc_dll_is_debug_runtime(name))
		report_fault(auditor, file, name,
			"%s %.255s, which is neither bundled, declared nor part of Windows" SDC_FIX
			"put it in the stage, or add SIDECAR_NEEDS(\"%.255s\")",
			verb, name, name);
	else if (source == SDC_DLL_DATA && file->library)
		report_fault(auditor, file, NULL,
			"%s %.255s, and the package pins %s as data, so no host loads it" SDC_FIX
			"run `sidecar pin`",
			verb, name, found->name);
	else if (source == SDC_DLL_BUNDLED && found->plugin && file->library && !file->plugin)
		report_fault(auditor, file, NULL,
			"%s %.255s, which is a plugin, so no host loads it" SDC_FIX
			"remove that SIDECAR_PLUGIN row, or link it without the plugin",
			verb, name);
	else if (source == SDC_DLL_BUNDLED && file->library && import->kind != SDC_IMPORT_DELAYED &&
		found->order > file->order)
		report_fault(auditor, file, NULL,
			"%s %.255s, which the pins load after it" SDC_FIX
			"run `sidecar pin`, and if the two need each other, link them into one",
			verb, name);
}

static void check_dependencies(struct sdc_auditor *auditor, const struct sdc_windows_binary *binary)
{
	const struct sdc_pe_symbols *symbols = &binary->info->pe.symbols;

	for (size_t i = 0; i < symbols->import_count; i++)
		check_dependency(auditor, binary->file, &symbols->imports[i]);
}

/* With SIDECAR_PYTHON, the interpreter is the probe. */
static void check_probe(struct sdc_auditor *auditor)
{
	const struct sdc_registry *registry = auditor->registry;

	if (registry->smoke && !registry->python && !sdc_registry_file(registry, SDC_PROBE_FILE))
		sdc_note(auditor->report, NULL,
			"the package has no " SDC_PROBE_FILE ", so only a host that is or names a "
			"probe can open it" SDC_FIX "for other hosts, put that in the stage");
}

static void check_unique(struct sdc_auditor *auditor, const struct sdc_windows_binaries *all,
	const struct sdc_file *file)
{
	const struct sdc_file *first =
		sdc_windows_binary_find(all, sdc_base_name(file->name))->file;

	if (file->library && first != file)
		report_fault(auditor, file, NULL,
			"has the same name as %s, and Windows binds an import to only one" SDC_FIX
			"keep one of them",
			first->name);
}

void sdc_audit_windows(struct sdc_auditor *auditor)
{
	const struct sdc_registry *registry = auditor->registry;
	struct sdc_windows_binaries all = { .items = calloc(auditor->binaries.count + 1,
						    sizeof(*all.items)) };

	if (!all.items) {
		sdc_audit_fail_read(auditor, registry->files, ENOMEM);
		return;
	}
	for (size_t i = 0; i < auditor->binaries.count; i++) {
		const struct sdc_binary_info *info = &auditor->binaries.files[i];

		if (info->pe.machine)
			all.items[all.count++] = (struct sdc_windows_binary){
				sdc_registry_file(registry, info->name), info
			};
	}
	sdc_windows_binaries_sort(&all);
	for (size_t i = 0; i < registry->file_count; i++)
		check_name(auditor, &registry->files[i]);
	for (size_t i = 0; i < all.count; i++) {
		check_unique(auditor, &all, all.items[i].file);
		check_headers(auditor, &all.items[i]);
		check_dependencies(auditor, &all.items[i]);
		sdc_audit_dll_imports(auditor, &all, &all.items[i]);
	}
	sdc_audit_msvc_runtime(auditor, &all);
	check_probe(auditor);
	free(all.items);
}
