/* The messages that are matched here come from glibc's elf/dl-*.c. */
#include "runtime/load/linux/load_error.h"

#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>

#include "binary/dynsym.h"
#include "common/file.h"

#define UNDEFINED "undefined symbol: "
#define CAUSE_SIZE 600

bool sdc_load_error_is_undefined_symbol(const struct sdc_load_error *error)
{
	return strstr(error->text, UNDEFINED);
}

/* How long the descriptor's path at the start of @text is, or 0. */
static size_t descriptor_path_length(const char *text)
{
	const char *end = text + strlen("/proc/");

	if (!sdc_starts_with(text, "/proc/"))
		return 0;
	end += strcspn(end, "/");
	if (!sdc_starts_with(end, "/fd/"))
		return 0;
	end += strlen("/fd/");
	return (size_t)(end - text) + strspn(end, "./" SDC_DIGITS);
}

/* The linker's message, without the temporary paths that mean nothing to a reader. */
static void strip_temporary_paths(const struct sdc_load_failure *failure, char cause[CAUSE_SIZE])
{
	const char *text = failure->error->text, *folder = failure->folder->path;
	const char *name = failure->step->file->name;
	size_t used = 0;

	while (*text && used + sizeof("it") < CAUSE_SIZE) {
		size_t length = descriptor_path_length(text);

		if (folder[0] && sdc_starts_with(text, folder) && text[strlen(folder)] == '/') {
			text += strlen(folder) + 1;
			if (!sdc_starts_with(text, name) || !strchr(":)", text[strlen(name)]))
				continue;
			length = strlen(name);
		}
		text += length;
		if (length == 0)
			cause[used++] = *text++;
		else if (used == 0)
			text += strspn(text, ": ");
		else
			used = (size_t)(stpcpy(cause + used, "it") - cause);
	}
	cause[used] = '\0';
}

static enum sidecar_status refuse_external(
	const struct sdc_load_failure *failure, const char *cause, struct sdc_report *report)
{
	const struct sdc_load_step *step = failure->step;

	if (step->path && sdc_ends_with(step->path, " (deleted)"))
		return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file->name,
			"needs %s, which was replaced after this process loaded it, and so cannot "
			"be tested" SDC_FIX "restart the process",
			step->name);
	if (failure->place == SDC_IN_HOST)
		return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file->name,
			"needs %s, which loads in the probe but not in this process (%s)" SDC_FIX
			"install it again",
			step->name, cause);
	return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file->name,
		"needs %s, which cannot be loaded (%s)" SDC_FIX
		"install it, or name the host's copy with --provide",
		step->name, cause);
}

static bool is_on_noexec_mount(const struct sdc_load_failure *failure)
{
	const struct sdc_file *file = failure->step->file;
	struct statvfs system;

	return fstatvfs(failure->folder->fds[file - failure->registry->files], &system) == 0 &&
		(system.f_flag & ST_NOEXEC);
}

/* Whether the missing version, or the versioned symbol @name, is an external library's. */
static bool external_is_too_old(const struct sdc_load_failure *failure, const char *name)
{
	const struct sdc_registry *registry = failure->registry;
	const char *text = failure->error->text, *folder = failure->folder->path;
	const struct sdc_symbol *symbol;
	struct sdc_dynsym table;
	bool places;

	if (strstr(text, "version `") && strstr(text, "not found"))
		return !descriptor_path_length(text) &&
			!(folder[0] && sdc_starts_with(text, folder));
	sdc_dynsym_read(failure->folder->fds[failure->step->file - registry->files], &table);
	symbol = sdc_dynsym_find(&table, name);
	places = symbol && symbol->version_file &&
		!sdc_registry_library(registry, symbol->version_file);
	sdc_dynsym_free(&table);
	return places;
}

static enum sidecar_status refuse_host_symbol(
	const struct sdc_load_failure *failure, const char *name, struct sdc_report *report)
{
	const char *file = failure->step->file->name;

	if (failure->place == SDC_IN_PLAIN_PROBE)
		return sdc_fail(report, SIDECAR_PROBE_UNAVAILABLE, file,
			"needs the host's symbol %s, which the built-in probe lacks" SDC_FIX
			"open it with SIDECAR_SELF_PROBE, or name the host with --probe",
			name);
	return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, file,
		"needs the host's symbol %s, which the host does not export" SDC_FIX
		"link the host with -rdynamic, or use the host that the package was built for",
		name);
}

static enum sidecar_status refuse_library(
	const struct sdc_load_failure *failure, const char *cause, struct sdc_report *report)
{
	const char *file = failure->step->file->name;
	const char *undefined = strstr(failure->error->text, UNDEFINED);
	char name[1024] = "";

	if (undefined) {
		undefined += strlen(UNDEFINED);
		snprintf(name, sizeof(name), "%.*s", (int)strcspn(undefined, ","), undefined);
	}
	if (strstr(cause, "failed to map segment") && is_on_noexec_mount(failure))
		return sdc_fail(report, SIDECAR_UNSUPPORTED_PLATFORM, file,
			"is on a file system that is mounted noexec, so it cannot be loaded in "
			"place" SDC_FIX
			"open it without SIDECAR_IN_PLACE, or install it elsewhere");
	if (undefined && sdc_registry_is_host_symbol(failure->registry, name))
		return refuse_host_symbol(failure, name, report);
	if (external_is_too_old(failure, name))
		return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, file,
			"needs a newer library than this machine has (%s)" SDC_FIX
			"update that, or use a package built on an older system",
			cause);
	if (strstr(cause, "executable stack"))
		return sdc_fail(report, SIDECAR_LOAD_FAILED, file,
			"cannot be loaded (%s)" SDC_FIX "link it with -Wl,-z,noexecstack", cause);
	if (failure->place == SDC_IN_HOST)
		return sdc_fail(report, SIDECAR_LOAD_FAILED, file,
			"loads in the probe but not in this process (%s)" SDC_FIX
			"look for a library of the host's that clashes with it",
			cause);
	return sdc_fail(report, SIDECAR_LOAD_FAILED, file,
		"cannot be loaded (%s)" SDC_FIX
		"build it for this platform and link it with -Wl,--no-undefined%s",
		cause,
		undefined ? ", or if the symbol is the host's, declare it with SIDECAR_HOST_SYMBOL "
			    "and use SIDECAR_SELF_PROBE"
			  : "");
}

enum sidecar_status sdc_load_refuse(
	const struct sdc_load_failure *failure, struct sdc_report *report)
{
	const struct sdc_load_step *step = failure->step;
	const char *library = step->kind == SDC_LOAD_EXTERNAL ? step->name : step->file->name;
	char cause[CAUSE_SIZE];

	strip_temporary_paths(failure, cause);
	if (strstr(cause, "static TLS"))
		return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, library,
			"needs more static TLS than the process has left" SDC_FIX
			"raise glibc.rtld.optional_static_tls in GLIBC_TUNABLES, or build it "
			"without -ftls-model=initial-exec");
	if (failure->error->shortage)
		return sdc_fail_errno(report, failure->error->shortage, library, "load it");
	if (step->kind == SDC_LOAD_EXTERNAL)
		return refuse_external(failure, cause, report);
	return refuse_library(failure, cause, report);
}
