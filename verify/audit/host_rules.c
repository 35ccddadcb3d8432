/* The audit's rules for host code: platform, symbols, search paths, glibc and the CUDA version. */
#include "verify/audit/rules.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/text.h"
#include "registry/system.h"

static void check_platform(struct sdc_auditor *auditor, const struct sdc_facts *facts)
{
	const char *real = sdc_platform_of_machine(facts->dynamic.machine);
	const char *declared = auditor->registry->platform;

	if (real && strcmp(real, declared) == 0)
		return;
	if (real)
		auditor->status = sdc_worse(auditor->status,
			sdc_fail(auditor->report, SIDECAR_CONTRACT_VIOLATED, facts->name,
				"is built for %s, but the registry's platform is %s" SDC_FIX
				"build it for that, or correct SIDECAR_PACKAGE",
				real, declared));
	else
		auditor->status = sdc_worse(auditor->status,
			sdc_fail(auditor->report, SIDECAR_CONTRACT_VIOLATED, facts->name,
				"is built for ELF machine %u, which sidecar cannot match to the "
				"registry's platform, %s" SDC_FIX "use that platform's compiler",
				facts->dynamic.machine, declared));
}

/* In a host that has no writable folder, $ORIGIN is /proc/PID/fd. */
static bool leaves_proc(const char *path)
{
	int depth = 3;

	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (length == 2 && sdc_starts_with(path, ".."))
			depth--;
		else if (length > 1 || (length == 1 && *path != '.'))
			depth++;
		if (depth == 0 ||
			(depth == 3 &&
				((length == 3 && sdc_starts_with(path, "cwd")) ||
					(length == 4 && sdc_starts_with(path, "root")))))
			return true;
	}
	return false;
}

static const char *entry_problem(const char *entry)
{
	size_t origin = sdc_starts_with(entry, "$ORIGIN") ? strlen("$ORIGIN")
		: sdc_starts_with(entry, "${ORIGIN}")     ? strlen("${ORIGIN}")
							  : 0;

	if (!entry[0])
		return "is empty, which means the user's working directory";
	if (strstr(entry, "/stubs/") || sdc_ends_with(entry, "/stubs") ||
		sdc_ends_with(entry, "/stubs/"))
		return "holds the toolkit's stubs, which would be loaded in place of the driver";
	if (entry[0] == '/')
		return "is absolute, a folder of the machine that built it";
	if (!origin || (entry[origin] && entry[origin] != '/'))
		return "is relative to the user's working directory";
	return leaves_proc(entry + origin) ? "climbs to folders whose files nothing has verified"
					   : NULL;
}

static void check_search_path(
	struct sdc_auditor *auditor, const char *file, const char *tag, const char *path)
{
	/* The loader passes over a path that is wholly empty. */
	for (bool more = path && path[0]; more;) {
		size_t length = strcspn(path, ":");
		const char *problem;
		char entry[SDC_PATH_MAX];

		snprintf(entry, sizeof(entry), "%.*s", (int)length, path);
		problem = length < sizeof(entry) ? entry_problem(entry) : "is too long for a path";
		if (problem)
			sdc_find(auditor, SDC_ERROR, SDC_RULE_RUNPATH, length ? entry : "(empty)",
				file,
				"its %s entry \"%.300s\" %s; link without that -rpath (in CMake, "
				"set CMAKE_SKIP_RPATH)",
				tag, entry, problem);
		more = path[length] == ':';
		path += length + 1;
	}
}

static void check_glibc(struct sdc_auditor *auditor, const struct sdc_facts *facts)
{
	const struct sidecar_record *ceiling = auditor->registry->max_glibc;

	for (size_t i = 0; ceiling && i < facts->symbols.import_count; i++) {
		const struct sdc_import *import = &facts->symbols.imports[i];
		const char *number = sdc_version_number(import->version, "GLIBC");
		char release[32];

		if (!number && sdc_starts_with(import->version, "GLIBC_"))
			sdc_find(auditor, SDC_ERROR, SDC_RULE_GLIBC, import->version, facts->name,
				"needs %.300s, which sidecar cannot hold to SIDECAR_MAX_GLIBC, "
				"since it names no release; build it on a system with glibc %s",
				import->version, ceiling->name);
		if (!number)
			continue;
		/* 2.2.5 is within a ceiling of 2.2. */
		snprintf(release, sizeof(release), "%s", number);
		if (strchr(release, '.') != strrchr(release, '.'))
			*strrchr(release, '.') = '\0';
		if (strverscmp(release, ceiling->name) > 0)
			sdc_find(auditor, SDC_ERROR, SDC_RULE_GLIBC,
				import->symbol ? import->symbol : import->version, facts->name,
				"needs %.300s%s%s, from glibc %s, but SIDECAR_MAX_GLIBC is %s; "
				"build it on a system with that glibc, raise the ceiling",
				import->symbol ? import->symbol : "", import->symbol ? "@" : "",
				import->version, number, ceiling->name);
	}
}

static void check_internals(struct sdc_auditor *auditor, const struct sdc_facts *facts)
{
	const struct sdc_names *names = &facts->symbols.overridable;
	const char *first = NULL;
	size_t count = 0;

	for (size_t i = 0; !facts->dynamic.symbolic && i < names->count; i++) {
		if (sdc_registry_has_symbol(auditor->registry, names->names[i]) ||
			sdc_waiver(auditor, SDC_RULE_EXPORTS, names->names[i]))
			continue;
		if (count++ == 0)
			first = names->names[i];
	}
	if (first)
		sdc_find(auditor, SDC_WARNING, SDC_RULE_EXPORTS, first, facts->name,
			"exports %zu undeclared symbol%s, such as %.300s, which a host's of the "
			"same name would override; build with -fvisibility=hidden and "
			"-Wl,--exclude-libs,ALL",
			count, count == 1 ? "" : "s", first);
}

void sdc_audit_library(struct sdc_auditor *auditor, const struct sdc_facts *facts, bool own)
{
	check_platform(auditor, facts);
	check_search_path(auditor, facts->name, "RUNPATH", facts->dynamic.runpath);
	check_search_path(auditor, facts->name, "RPATH", facts->dynamic.rpath);
	check_glibc(auditor, facts);
	if (own)
		check_internals(auditor, facts);
}

/* A library whose symbols cannot be read has had its own finding, and may export anything. */
static bool may_export(const struct sdc_auditor *auditor, const char *symbol)
{
	for (size_t i = 0; i < auditor->survey.count; i++) {
		const struct sdc_facts *facts = &auditor->survey.files[i];
		const struct sdc_file *file = sdc_registry_file(auditor->registry, facts->name);

		if (file && file->own &&
			(facts->problem || sdc_names_have(&facts->symbols.functions, symbol) ||
				sdc_names_have(&facts->symbols.objects, symbol)))
			return true;
	}
	return false;
}

void sdc_audit_symbols(struct sdc_auditor *auditor)
{
	const struct sdc_registry *registry = auditor->registry;
	const struct sidecar_record *library =
		sdc_registry_next(registry, NULL, SIDECAR_ROW_LIBRARY);

	for (size_t r = 0; library && r < registry->count; r++) {
		const struct sidecar_record *row = &registry->records[r];
		const char *symbol;

		for (size_t i = 0; (symbol = sdc_row_symbol(row, i)); i++) {
			if (!may_export(auditor, symbol))
				auditor->status = sdc_worse(auditor->status,
					sdc_fail(auditor->report, SIDECAR_SYMBOL_MISSING,
						library->name,
						"does not export %s, which %s names" SDC_FIX
						"define it with default visibility, and in C++ as "
						"extern \"C\"",
						symbol, sdc_row_macro(row)));
		}
	}
}

static void check_major(struct sdc_auditor *auditor, const char *file, const char *name,
	const char *fact, unsigned major, enum sdc_level if_older)
{
	const struct sdc_registry *registry = auditor->registry;
	unsigned label = sdc_cuda_major_of_variant(registry->variant);

	if (major && label && major != label)
		sdc_find(auditor, major > label ? SDC_ERROR : if_older, SDC_RULE_CUDA_VERSION, name,
			file,
			"%s, but the variant %s says CUDA %u; build it with that toolkit, correct "
			"the variant",
			fact, registry->variant, label);
	if (registry->max_cuda && major > registry->max_cuda->number[0])
		sdc_find(auditor, SDC_ERROR, SDC_RULE_CUDA_VERSION, name, file,
			"%s, but SIDECAR_MAX_CUDA is %u; build it with that toolkit, raise the "
			"ceiling",
			fact, (unsigned)registry->max_cuda->number[0]);
}

void sdc_audit_cuda_version(struct sdc_auditor *auditor, const struct sdc_facts *facts)
{
	const struct sdc_dynamic *dynamic = &facts->dynamic;
	unsigned built = sdc_code_toolkit(&auditor->survey.code, facts->name);
	char fact[400];

	for (size_t i = 0; i <= dynamic->need_count; i++) {
		const char *soname = i < dynamic->need_count ? dynamic->needs[i] : dynamic->soname;
		unsigned major = soname ? sdc_cuda_of_soname(soname) / 1000 : 0;

		if (!major)
			continue;
		snprintf(fact, sizeof(fact), "%s %.300s, of CUDA %u",
			i < dynamic->need_count ? "is linked to" : "is", soname, major);
		check_major(auditor, facts->name, soname, fact, major, SDC_ERROR);
	}
	/* Older device code runs wherever newer does. */
	snprintf(fact, sizeof(fact), "holds device code from CUDA %u.%u", SDC_CUDA_PARTS(built));
	check_major(auditor, facts->name, facts->name, fact, built / 1000, SDC_WARNING);
}
