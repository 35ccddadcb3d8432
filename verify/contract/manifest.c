/* The keys of NAME.backend.json. Each is judged apart, so that one run reports them all. */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verify/contract/backend.h"

#define MAX_MANIFEST_SIZE (256 * KIB)
#define OWNER_MAY_EXECUTE 0100
#define CAPABILITY "a compute capability as a whole number, such as 89 for 8.9"
#define INNER_PATH "a relative path with no .. or backslash"

struct form {
	struct sdc_backend *backend;
	struct sdc_report *report;
};

#define refuse(form, ...) sdc_violation((form)->report, (form)->backend->manifest, __VA_ARGS__)
#define caution(form, ...) sdc_caution((form)->report, (form)->backend->manifest, __VA_ARGS__)

typedef bool test_fn(const cJSON *item);

bool sdc_is_inner_path(const char *path)
{
	return path[0] && path[0] != '/' && path[1] != ':' && !strchr(path, '\\') &&
		strcmp(path, "..") != 0 && !sdc_starts_with(path, "../") && !strstr(path, "/../") &&
		!sdc_ends_with(path, "/..");
}

static bool has_status(const struct sdc_backend *backend, const char *status)
{
	return backend->status && strcmp(backend->status, status) == 0;
}

static bool is_whole(const cJSON *item, double least, double most)
{
	return cJSON_IsNumber(item) && item->valuedouble >= least && item->valuedouble <= most &&
		item->valuedouble == (double)(unsigned)item->valuedouble;
}

static bool is_version(const cJSON *item)
{
	return is_whole(item, 1, UINT32_MAX);
}

static bool is_capability(const cJSON *item)
{
	return is_whole(item, 50, 200);
}

static bool is_text(const cJSON *item)
{
	return cJSON_IsString(item) && item->valuestring[0];
}

static bool is_status(const cJSON *item)
{
	return is_text(item) && sdc_is_among(item->valuestring, " planned experimental validated ");
}

static bool is_path(const cJSON *item)
{
	return is_text(item) && sdc_is_inner_path(item->valuestring);
}

static bool is_file_name(const cJSON *item)
{
	return is_path(item) && !strchr(item->valuestring, '/');
}

static bool is_object(const cJSON *item)
{
	return cJSON_IsObject(item);
}

static bool is_list(const cJSON *item)
{
	return cJSON_IsArray(item);
}

static bool is_filled_list(const cJSON *item)
{
	return cJSON_IsArray(item) && item->child;
}

static bool is_bound(const cJSON *item)
{
	return cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= DBL_MAX;
}

static bool holds(const struct form *form, const cJSON *item, const char *key, test_fn *test,
	const char *wanted)
{
	char *found;

	if (test(item))
		return true;
	found = cJSON_PrintUnformatted(item);
	refuse(form, "%.200s is %.120s" SDC_FIX "make it %s", key, found ? found : "?", wanted);
	cJSON_free(found);
	return false;
}

/* The value of the dotted @key, whose last part is in @parent; NULL unless it passes @test. */
static const cJSON *field(const struct form *form, const cJSON *parent, const char *key,
	bool required, test_fn *test, const char *wanted)
{
	const char *dot = strrchr(key, '.');
	const cJSON *item = cJSON_GetObjectItemCaseSensitive(parent, dot ? dot + 1 : key);

	if (!item && required)
		refuse(form, "%s is missing" SDC_FIX "add it, as %s", key, wanted);
	return item && holds(form, item, key, test, wanted) ? item : NULL;
}

static unsigned number_of(const cJSON *item)
{
	return item ? (unsigned)item->valuedouble : 0;
}

/* Checks that @name, the value of @key, is a regular file. If so, sets @info. */
static bool find_file(
	const struct form *form, const char *key, const char *name, struct sdc_file_info *info)
{
	char path[SDC_PATH_MAX];
	int error;

	if (sdc_join_path(path, form->backend->folder, name, form->report) != SIDECAR_OK)
		return false;
	error = sdc_os_info(SDC_WORKING_FOLDER, path, info);
	if (error == EACCES || error == EIO)
		sdc_fail_errno(form->report, error, path, "look at it");
	else if (error)
		refuse(form,
			"%s names %s, which does not exist" SDC_FIX
			"add it, or correct the path, which starts at the manifest's folder",
			key, name);
	else if (info->kind != SDC_REGULAR_FILE)
		refuse(form,
			"%s names %s, which is not a regular file" SDC_FIX "name the file itself",
			key, name);
	return !error && info->kind == SDC_REGULAR_FILE;
}

static void read_sources(const struct form *form)
{
	struct sdc_backend *backend = form->backend;
	const cJSON *item;
	struct sdc_file_info unused;

	backend->sources = field(form, backend->json, "sources", true,
		has_status(backend, "planned") ? is_list : is_filled_list,
		"a list of the backend's source files");
	cJSON_ArrayForEach (item, backend->sources) {
		if (holds(form, item, "an entry of sources", is_path, INNER_PATH))
			find_file(form, "sources", item->valuestring, &unused);
	}
}

static void read_architectures(const struct form *form, const cJSON *build)
{
	struct sdc_backend *backend = form->backend;
	const cJSON *item,
		*list = field(form, build, "build.architectures", true, is_filled_list,
			"a list of compute capabilities, such as [80, 90]");
	unsigned usual = number_of(
		field(form, build, "build.default_arch", false, is_capability, CAPABILITY));
	bool whole = list;

	backend->min_capability = number_of(
		field(form, build, "build.min_capability", false, is_capability, CAPABILITY));
	cJSON_ArrayForEach (item, list) {
		if (!holds(form, item, "an entry of build.architectures", is_capability,
			    CAPABILITY)) {
			whole = false;
		} else if (!sdc_targets_add(&backend->architectures,
				   (struct sdc_target){ .capability = number_of(item) })) {
			refuse(form,
				"build.architectures has too many entries" SDC_FIX
				"list only those that are built");
			whole = false;
			break;
		} else if (number_of(item) < backend->min_capability) {
			refuse(form,
				"build.architectures has %u, below build.min_capability %u" SDC_FIX
				"drop it, or lower the minimum",
				number_of(item), backend->min_capability);
		}
	}
	if (!whole)
		backend->architectures.count = 0;
	else if (usual && !sdc_targets_have_capability(&backend->architectures, usual))
		refuse(form,
			"build.default_arch %u is not in build.architectures" SDC_FIX
			"add it there, or correct it",
			usual);
}

static void read_build(const struct form *form)
{
	struct sdc_backend *backend = form->backend;
	const cJSON *build = field(form, backend->json, "build", true, is_object,
		"an object with script, output and architectures");
	const char *script;
	struct sdc_file_info info;

	if (!build)
		return;
	script =
		cJSON_GetStringValue(field(form, build, "build.script", true, is_path, INNER_PATH));
	backend->output = cJSON_GetStringValue(field(form, build, "build.output", true,
		is_file_name, "the library's file name, with no folder"));
	read_architectures(form, build);
	if (!script || has_status(backend, "planned") ||
		!find_file(form, "build.script", script, &info))
		return;
	backend->script = script;
	if (!(info.mode & OWNER_MAY_EXECUTE))
		refuse(form,
			"build.script %s is not executable" SDC_FIX
			"run `chmod +x` and `git update-index --chmod=+x` on it",
			script);
}

/* These paths start at the repository's root, which is the backend's folder or one above it. */
static bool is_in_repository(const struct form *form, const char *name, enum sdc_file_kind kind)
{
	char folder[SDC_PATH_MAX], path[2 * SDC_PATH_MAX];
	struct sdc_file_info info;

	if (sdc_os_real_path(form->backend->folder, folder) != 0)
		return false;
	for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
		*end = '\0';
		snprintf(path, sizeof(path), "%s/%s", folder, name);
		if (sdc_os_info(SDC_WORKING_FOLDER, path, &info) == 0 && info.kind == kind)
			return true;
		snprintf(path, sizeof(path), "%s/.git", folder);
		if (sdc_os_access(path) == 0)
			break;
	}
	return false;
}

static void read_models(const struct form *form)
{
	const cJSON *item,
		*models = field(form, form->backend->json, "models", false, is_list,
			"a list of the folders of the models that use this backend");

	cJSON_ArrayForEach (item, models) {
		if (holds(form, item, "an entry of models", is_path, INNER_PATH) &&
			!is_in_repository(form, item->valuestring, SDC_FOLDER))
			caution(form,
				"models names %s, which is no folder of the repository yet" SDC_FIX
				"add it, or correct the path",
				item->valuestring);
	}
}

/* Gives the value of a key that a validated backend must have, inside the object @outer. */
static const cJSON *claim(const struct form *form, const char *outer, const char *key,
	test_fn *test, const char *wanted)
{
	const cJSON *json = form->backend->json;
	const cJSON *parent = field(form, json, outer, false, is_object, "an object");

	if (!parent && cJSON_GetObjectItemCaseSensitive(json, outer))
		return NULL;
	if (has_status(form->backend, "validated") &&
		!cJSON_GetObjectItemCaseSensitive(parent, key + strlen(outer) + 1))
		refuse(form,
			"status is validated, but %s is missing" SDC_FIX
			"add it, as %s, or say experimental",
			key, wanted);
	return field(form, parent, key, false, test, wanted);
}

static void read_claims(const struct form *form)
{
	const cJSON *item,
		*tolerance = claim(form, "numerics", "numerics.tolerance", is_object,
			"an object such as {\"max_abs\": 0.001}");
	const cJSON *entry = claim(form, "reference", "reference.entrypoint", is_path, INNER_PATH);
	bool bounded = false;
	char key[200];

	cJSON_ArrayForEach (item, tolerance) {
		snprintf(key, sizeof(key), "numerics.tolerance.%s", item->string);
		if (strcmp(item->string, "note") == 0)
			continue;
		holds(form, item, key, is_bound, "a number that is not negative");
		bounded = true;
	}
	if (tolerance && !bounded && has_status(form->backend, "validated"))
		refuse(form,
			"status is validated, but numerics.tolerance holds no number" SDC_FIX
			"add one, such as max_abs");
	if (entry && !is_in_repository(form, entry->valuestring, SDC_REGULAR_FILE))
		caution(form,
			"reference.entrypoint names %s, which is no file of the repository "
			"yet" SDC_FIX "add it, or correct the path",
			entry->valuestring);
}

void sdc_backend_read(struct sdc_backend *backend, struct sdc_report *report)
{
	const struct form form = { backend, report };
	struct sdc_text text = { 0 };
	const cJSON *name;

	if (sdc_read_file(backend->manifest, MAX_MANIFEST_SIZE, &text, report) == SIDECAR_OK)
		sdc_json_parse(&text, backend->manifest, SIDECAR_CONTRACT_VIOLATED, &backend->json,
			report);
	sdc_text_free(&text);
	if (!backend->json || !holds(&form, backend->json, "the top level", is_object, "an object"))
		return;
	name = field(&form, backend->json, "name", true, is_text, "the backend's name");
	if (name && strcmp(name->valuestring, backend->name) != 0)
		refuse(&form,
			"name is %.200s, but its %s is named for %s" SDC_FIX "make them the same",
			name->valuestring, backend->flat ? "file" : "folder", backend->name);
	backend->abi_version = number_of(field(
		&form, backend->json, "abi_version", true, is_version, "a whole number from 1 up"));
	backend->status = cJSON_GetStringValue(field(&form, backend->json, "status", true,
		is_status, "planned, experimental or validated"));
	read_sources(&form);
	read_build(&form);
	read_models(&form);
	read_claims(&form);
}
