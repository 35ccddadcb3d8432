/* The messages that are matched here come from glibc's elf/dl-*.c. */
#include <string.h>
#include <sys/statvfs.h>

#include "binary/dynsym.h"
#include "runtime/load/linux/load.h"

#define UNDEFINED "undefined symbol: "
#define CAUSE_SIZE 600

/* The length of the package's folder, with its slash, at the start of the step's path. */
static size_t folder_length(const struct sdc_load_step *step)
{
	return step->kind == SDC_LOAD_EXTERNAL ? 0 : strlen(step->path) - strlen(step->file);
}

/* The linker's message, without the package's folder, which means nothing to a reader. */
static void strip_folder(const struct sdc_load_step *step, const char *text, char cause[CAUSE_SIZE])
{
	const size_t folder = folder_length(step);
	size_t used = 0;

	if (folder > 0 && sdc_starts_with(text, step->path) && text[strlen(step->path)] == ':')
		text += strlen(step->path) + 2;
	while (*text && used + 1 < CAUSE_SIZE) {
		if (folder > 0 && strncmp(text, step->path, folder) == 0)
			text += folder;
		else
			cause[used++] = *text++;
	}
	cause[used] = '\0';
}

static enum sidecar_status refuse_external(const struct sdc_loader *loader,
	const struct sdc_load_step *step, const char *cause, struct sdc_report *report)
{
	if (sdc_ends_with(step->path, " (deleted)"))
		return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file,
			"needs %s, which was replaced after this process loaded it, and so cannot "
			"be tested" SDC_FIX "restart the process",
			step->name);
	if (loader->in_host)
		return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file,
			"needs %s, which loads in the probe but not in this process (%s)" SDC_FIX
			"install it again",
			step->name, cause);
	return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, step->file,
		"needs %s, which cannot be loaded (%s)" SDC_FIX
		"install it, or name the host's copy with --provide",
		step->name, cause);
}

/* Whether the missing version, or the undefined symbol's, is an external library's. */
static bool external_is_too_old(const struct sdc_load_step *step, const char *text)
{
	const char *undefined = strstr(text, UNDEFINED);
	const struct sdc_symbol *symbol;
	struct sdc_dynsym table;
	char name[1024];
	void *library;
	bool external;

	if (strstr(text, "version `") && strstr(text, "not found"))
		return strncmp(text, step->path, folder_length(step)) != 0;
	if (!undefined)
		return false;
	undefined += strlen(UNDEFINED);
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(undefined, ","), undefined);
	sdc_dynsym_read_path(step->path, &table);
	symbol = sdc_dynsym_find(&table, name);
	library = symbol && symbol->version_file ? sdc_linker_open_loaded(symbol->version_file)
						 : NULL;
	external =
		library && strncmp(sdc_linker_name(library), step->path, folder_length(step)) != 0;
	sdc_linker_close(library);
	sdc_dynsym_free(&table);
	return external;
}

enum sidecar_status sdc_load_refuse(const struct sdc_loader *loader,
	const struct sdc_load_step *step, const struct sdc_load_error *error,
	struct sdc_report *report)
{
	const char *file = step->file,
		   *library = step->kind == SDC_LOAD_EXTERNAL ? step->name : file;
	struct statvfs system;
	char cause[CAUSE_SIZE];

	strip_folder(step, error->text, cause);
	if (strstr(cause, "static TLS"))
		return sdc_fail(report, SIDECAR_DEPENDENCY_CONFLICT, library,
			"needs more static TLS than the process has left" SDC_FIX
			"raise glibc.rtld.optional_static_tls in GLIBC_TUNABLES, or build it "
			"without -ftls-model=initial-exec");
	if (error->shortage)
		return sdc_fail_errno(report, error->shortage, library, "load it");
	if (step->kind == SDC_LOAD_EXTERNAL)
		return refuse_external(loader, step, cause, report);
	if (strstr(cause, "failed to map segment") && statvfs(step->path, &system) == 0 &&
		(system.f_flag & ST_NOEXEC))
		return sdc_fail(report, SIDECAR_UNSUPPORTED_PLATFORM, file,
			"is on a file system that is mounted noexec, so it cannot be loaded in "
			"place" SDC_FIX "load it from the store, or install it elsewhere");
	if (external_is_too_old(step, error->text))
		return sdc_fail(report, SIDECAR_DEPENDENCY_MISSING, file,
			"needs a newer library than this machine has (%s)" SDC_FIX
			"update that, or use a package built on an older system",
			cause);
	if (strstr(cause, "executable stack"))
		return sdc_fail(report, SIDECAR_LOAD_FAILED, file,
			"cannot be loaded (%s)" SDC_FIX "link it with -Wl,-z,noexecstack", cause);
	if (loader->in_host)
		return sdc_fail(report, SIDECAR_LOAD_FAILED, file,
			"loads in the probe but not in this process (%s)" SDC_FIX
			"look for a library of the host's that clashes with it",
			cause);
	return sdc_fail(report, SIDECAR_LOAD_FAILED, file,
		"cannot be loaded (%s)" SDC_FIX
		"build it for this platform and link it with -Wl,--no-undefined%s",
		cause,
		strstr(cause, UNDEFINED)
			? ", or if the symbol is the host's, declare it with SIDECAR_HOST_SYMBOL "
			  "and use SIDECAR_SELF_PROBE"
			: "");
}
