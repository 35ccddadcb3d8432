/*
 * Detects a package that opens one of its own libraries under another name, and so gets an
 * unverified copy from the library path. Its smoke test would then prove nothing.
 */
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "binary/dynamic.h"
#include "common/file.h"
#include "runtime/probe/probe.h"

static struct reserved_name {
	struct reserved_name *next;
	char soname[SIDECAR_NAME_SIZE];
} * reserved;

static size_t first_count;
static char folder[SDC_PATH_MAX];

/* Written only inside dl_iterate_phdr(), which admits one thread at a time. */
static struct sdc_message finding;

static int count_library(struct dl_phdr_info *library, size_t size, void *context)
{
	(void)library;
	(void)size;
	(void)context;
	first_count++;
	return 0;
}

void sdc_other_copies_begin(void)
{
	dl_iterate_phdr(count_library, NULL);
}

void sdc_other_copies_reserve_name(const struct sdc_message *request, struct sdc_message *answer)
{
	struct reserved_name *added = malloc(sizeof(*added));

	if (!added) {
		sdc_refuse_memory(answer);
		return;
	}
	memcpy(added->soname, request->name, sizeof(added->soname));
	memcpy(folder, request->text, sizeof(folder));
	added->next = reserved;
	reserved = added;
}

/* libx.so.9.19 is a libx.so.9; libx.so.10 is another library, and libx.so could be either. */
static const char *matching_name(const char *file_name, const char *soname)
{
	for (const struct reserved_name *ours = reserved; ours; ours = ours->next) {
		bool longer = strstr(ours->soname, ".so.") &&
			sdc_starts_with(file_name, ours->soname) &&
			file_name[strlen(ours->soname)] == '.';

		if (longer || strcmp(file_name, ours->soname) == 0 ||
			(soname && strcmp(soname, ours->soname) == 0))
			return ours->soname;
	}
	return NULL;
}

/* An alias is loaded by its descriptor's path. */
bool sdc_other_copies_is_verified(const char *path)
{
	char real[SDC_PATH_MAX];

	return sdc_starts_with(path, "/proc/") || sdc_load_is_kept(path) ||
		(folder[0] && realpath(path, real) && sdc_path_is_within(real, folder));
}

static int check_library(struct dl_phdr_info *library, size_t size, void *context)
{
	const char *path = library->dlpi_name, *file_name = sdc_base_name(path), *bundled;
	size_t *seen = context;
	struct sdc_dynamic dynamic;

	(void)size;
	if ((*seen)++ < first_count || sdc_other_copies_is_verified(path))
		return 0;
	sdc_dynamic_read_path(path, &dynamic);
	bundled = matching_name(file_name, dynamic.soname);
	if (bundled)
		sdc_refuse(&finding, SIDECAR_DEPENDENCY_CONFLICT,
			"its code opened %.400s, an unverified copy of the package's %.80s" SDC_FIX
			"take that off the library path, or add SIDECAR_ALIAS(\"%.80s\", ...) to "
			"the registry",
			path, bundled, file_name);
	sdc_dynamic_free(&dynamic);
	return bundled != NULL;
}

void sdc_other_copies_scan(void)
{
	size_t seen = 0;

	if (reserved)
		dl_iterate_phdr(check_library, &seen);
}

void sdc_other_copies_check(const struct sdc_message *request, struct sdc_message *answer)
{
	(void)request;
	sdc_other_copies_scan();
	answer->status = finding.status;
	memcpy(answer->text, finding.text, sizeof(answer->text));
	memcpy(answer->fix, finding.fix, sizeof(answer->fix));
}
