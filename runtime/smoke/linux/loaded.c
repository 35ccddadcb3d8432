/*
 * Detects a package that opens one of its own libraries under another name, and so gets an
 * unverified copy from the library path. Its smoke test would then prove nothing.
 */
#include <string.h>

#include "runtime/smoke/client.h"

/* The probe loads by path, and lists every library for this process to judge. */
enum sidecar_status sdc_probe_send_files(
	struct sdc_probe_client *client, const struct sdc_plan *plan)
{
	(void)client, (void)plan;
	return SIDECAR_OK;
}

enum sidecar_status sdc_probe_ask_for_other_copies(struct sdc_probe_client *client)
{
	(void)client;
	return SIDECAR_OK;
}

/* libx.so.9.19 is a libx.so.9; libx.so.10 is another library, and libx.so could be either. */
static bool answers_to(const char *file_name, const char *soname, const char *ours)
{
	return strcmp(file_name, ours) == 0 || (soname && strcmp(soname, ours) == 0) ||
		(strstr(ours, ".so.") && sdc_starts_with(file_name, ours) &&
			file_name[strlen(ours)] == '.');
}

/* The package's name for the library @file_name, or NULL if it has no such library. */
static const char *find_bundled(
	const struct sdc_plan *plan, const char *file_name, const char *soname)
{
	const struct sdc_registry *registry = plan->package->registry;

	for (size_t i = 0; i < plan->count; i++) {
		if (plan->steps[i].kind != SDC_LOAD_EXTERNAL && plan->steps[i].name[0] &&
			answers_to(file_name, soname, plan->steps[i].name))
			return plan->steps[i].name;
	}
	for (size_t i = 0; i < registry->file_count; i++) {
		const char *name = sdc_base_name(registry->files[i].name);

		if ((registry->files[i].library || sdc_ends_with(name, ".so") ||
			    strstr(name, ".so.")) &&
			answers_to(file_name, soname, name))
			return name;
	}
	return NULL;
}

static bool is_pinned(const struct sdc_package *package, const char *path)
{
	const size_t length = strlen(package->folder.path);

	return sdc_path_is_within(path, package->folder.path) && path[length] &&
		sdc_registry_file(package->registry, path + length + 1);
}

enum sidecar_status sdc_probe_judge_library(const struct sdc_probe_client *client,
	const struct sdc_plan *plan, const char *path, bool *outside)
{
	const struct sdc_package *package = plan->package;
	struct sdc_dynamic dynamic;
	char real[SDC_PATH_MAX];
	const char *bundled;

	/* An alias is loaded from memory. */
	*outside = !sdc_starts_with(path, "/proc/") && !is_pinned(package, path);
	if (*outside && sdc_os_real_path(path, real) != 0)
		real[0] = '\0';
	*outside = *outside && !is_pinned(package, real);
	if (!*outside)
		return SIDECAR_OK;
	if (sdc_path_is_within(real, package->folder.path))
		return sdc_fail(client->report, SIDECAR_DEPENDENCY_CONFLICT, client->file,
			"its code opened %.400s, which is in the package's folder but is not "
			"pinned" SDC_FIX "remove that file, or put it in the stage and pin again",
			path);
	sdc_dynamic_read_path(path, &dynamic);
	bundled = find_bundled(plan, sdc_base_name(path), dynamic.soname);
	sdc_dynamic_free(&dynamic);
	if (!bundled)
		return SIDECAR_OK;
	return sdc_fail(client->report, SIDECAR_DEPENDENCY_CONFLICT, client->file,
		"its code opened %.400s, an unverified copy of the package's %.80s" SDC_FIX
		"take that off the library path, or add SIDECAR_ALIAS(\"%.80s\", ...) to the "
		"registry",
		path, bundled, sdc_base_name(path));
}
