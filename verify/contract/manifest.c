/*
 * Reads and validates NAME.backend.json. A bad key does not stop the others from being checked, so
 * one run reports every problem.
 */
#include <float.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "verify/contract/backend.h"
#include "verify/contract/word_list.h"

#define MAX_MANIFEST_SIZE (256 * KIB)
#define OWNER_MAY_EXECUTE 0100
#define CAPABILITY "a compute capability as a whole number, such as 89 for 8.9"
#define INNER_PATH "a relative path with no .. or backslash"

struct manifest_reader {
	struct sdc_backend *backend;
	struct sdc_report *report;
};

#define manifest_error(reader, ...) \
	sdc_contract_error((reader)->report, (reader)->backend->manifest, __VA_ARGS__)
#define manifest_warning(reader, ...) \
	sdc_contract_warning((reader)->report, (reader)->backend->manifest, __VA_ARGS__)

typedef bool validator_fn(const cJSON *item);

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

static bool is_integer_in(const cJSON *item, double least, double most)
{
	return cJSON_IsNumber(item) && item->valuedouble >= least && item->valuedouble <= most &&
		item->valuedouble == (double)(unsigned)item->valuedouble;
}

static bool is_version(const cJSON *item)
{
	return is_integer_in(item, 1, UINT32_MAX);
}

static bool is_capability(const cJSON *item)
{
	return is_integer_in(item, 50, 200);
}

static bool is_nonempty_string(const cJSON *item)
{
	return cJSON_IsString(item) && item->valuestring[0];
}

static bool is_status(const cJSON *item)
{
	return is_nonempty_string(item) &&
		sdc_is_among(item->valuestring, " planned experimental validated ");
}

static bool is_path(const cJSON *item)
{
	return is_nonempty_string(item) && sdc_is_inner_path(item->valuestring);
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

static bool is_nonempty_list(const cJSON *item)
{
	return cJSON_IsArray(item) && item->child;
}

static bool is_tolerance(const cJSON *item)
{
	return cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= DBL_MAX;
}

/* Reports @item, the value of @key, unless it is valid. @expected describes a valid value. */
static bool check_value(const struct manifest_reader *reader, const cJSON *item, const char *key,
	validator_fn *is_valid, const char *expected)
{
	char *found;

	if (is_valid(item))
		return true;
	found = cJSON_PrintUnformatted(item);
	manifest_error(reader, "%.200s is %.120s" SDC_FIX "make it %s", key, found ? found : "?",
		expected);
	cJSON_free(found);
	return false;
}

/*
 * Returns the value of @key, or NULL if it is missing or invalid. @key is the full name, such as
 * "build.script", and its last part is looked up in @parent.
 */
static const cJSON *get_field(const struct manifest_reader *reader, const cJSON *parent,
	const char *key, bool required, validator_fn *is_valid, const char *expected)
{
	const char *dot = strrchr(key, '.');
	const cJSON *item = cJSON_GetObjectItemCaseSensitive(parent, dot ? dot + 1 : key);

	if (!item && required)
		manifest_error(reader, "%s is missing" SDC_FIX "add it, as %s", key, expected);
	return item && check_value(reader, item, key, is_valid, expected) ? item : NULL;
}

static unsigned number_of(const cJSON *item)
{
	return item ? (unsigned)item->valuedouble : 0;
}

/* Checks that @name, the value of @key, is a regular file. If so, sets @info. */
static bool check_regular_file(const struct manifest_reader *reader, const char *key,
	const char *name, struct sdc_file_info *info)
{
	char path[SDC_PATH_MAX];
	int error;

	if (sdc_join_path(path, reader->backend->folder, name, reader->report) != SIDECAR_OK)
		return false;
	error = sdc_os_info(SDC_WORKING_FOLDER, path, info);
	if (error == EACCES || error == EIO)
		sdc_fail_errno(reader->report, error, path, "look at it");
	else if (error)
		manifest_error(reader,
			"%s names %s, which does not exist" SDC_FIX
			"add it, or correct the path, which starts at the manifest's folder",
			key, name);
	else if (info->kind != SDC_REGULAR_FILE)
		manifest_error(reader,
			"%s names %s, which is not a regular file" SDC_FIX "name the file itself",
			key, name);
	return !error && info->kind == SDC_REGULAR_FILE;
}

static void read_sources(const struct manifest_reader *reader)
{
	struct sdc_backend *backend = reader->backend;
	const cJSON *item;
	struct sdc_file_info unused;

	backend->sources = get_field(reader, backend->json, "sources", true,
		has_status(backend, "planned") ? is_list : is_nonempty_list,
		"a list of the backend's source files");
	cJSON_ArrayForEach (item, backend->sources) {
		if (check_value(reader, item, "an entry of sources", is_path, INNER_PATH))
			check_regular_file(reader, "sources", item->valuestring, &unused);
	}
}

static void read_architectures(const struct manifest_reader *reader, const cJSON *build)
{
	struct sdc_backend *backend = reader->backend;
	const cJSON *item,
		*list = get_field(reader, build, "build.architectures", true, is_nonempty_list,
			"a list of compute capabilities, such as [80, 90]");
	unsigned default_arch = number_of(
		get_field(reader, build, "build.default_arch", false, is_capability, CAPABILITY));
	bool all_valid = list;

	backend->min_capability = number_of(
		get_field(reader, build, "build.min_capability", false, is_capability, CAPABILITY));
	cJSON_ArrayForEach (item, list) {
		if (!check_value(reader, item, "an entry of build.architectures", is_capability,
			    CAPABILITY)) {
			all_valid = false;
		} else if (!sdc_targets_add(&backend->architectures,
				   (struct sdc_target){ .capability = number_of(item) })) {
			manifest_error(reader,
				"build.architectures has too many entries" SDC_FIX
				"list only those that are built");
			all_valid = false;
			break;
		} else if (number_of(item) < backend->min_capability) {
			manifest_error(reader,
				"build.architectures has %u, below build.min_capability %u" SDC_FIX
				"drop it, or lower the minimum",
				number_of(item), backend->min_capability);
		}
	}
	if (!all_valid)
		backend->architectures.count = 0;
	else if (default_arch &&
		!sdc_targets_have_capability(&backend->architectures, default_arch))
		manifest_error(reader,
			"build.default_arch %u is not in build.architectures" SDC_FIX
			"add it there, or correct it",
			default_arch);
}

static void read_build(const struct manifest_reader *reader)
{
	struct sdc_backend *backend = reader->backend;
	const cJSON *build = get_field(reader, backend->json, "build", true, is_object,
		"an object with script, output and architectures");
	const char *script;
	struct sdc_file_info info;

	if (!build)
		return;
	script = cJSON_GetStringValue(
		get_field(reader, build, "build.script", true, is_path, INNER_PATH));
	backend->output = cJSON_GetStringValue(get_field(reader, build, "build.output", true,
		is_file_name, "the library's file name, with no folder"));
	read_architectures(reader, build);
	if (!script || has_status(backend, "planned") ||
		!check_regular_file(reader, "build.script", script, &info))
		return;
	backend->script = script;
	if (sdc_os_has_file_modes && !(info.mode & OWNER_MAY_EXECUTE))
		manifest_error(reader,
			"build.script %s is not executable" SDC_FIX
			"run `chmod +x` and `git update-index --chmod=+x` on it",
			script);
}

/*
 * Whether @name exists relative to the repository's root. That root is not known, so this tries the
 * backend's folder and each one above it, up to the first that contains .git.
 */
static bool is_in_repository(
	const struct manifest_reader *reader, const char *name, enum sdc_file_kind kind)
{
	char folder[SDC_PATH_MAX], path[2 * SDC_PATH_MAX];
	struct sdc_file_info info;

	if (sdc_os_real_path(reader->backend->folder, folder) != 0)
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

static void read_models(const struct manifest_reader *reader)
{
	const cJSON *item,
		*models = get_field(reader, reader->backend->json, "models", false, is_list,
			"a list of the folders of the models that use this backend");

	cJSON_ArrayForEach (item, models) {
		if (check_value(reader, item, "an entry of models", is_path, INNER_PATH) &&
			!is_in_repository(reader, item->valuestring, SDC_FOLDER))
			manifest_warning(reader,
				"models names %s, which is no folder of the repository yet" SDC_FIX
				"add it, or correct the path",
				item->valuestring);
	}
}

/*
 * get_field() for a key in the top-level object @outer that is required only if the status is
 * "validated".
 */
static const cJSON *get_validation_field(const struct manifest_reader *reader, const char *outer,
	const char *key, validator_fn *is_valid, const char *expected)
{
	const cJSON *json = reader->backend->json;
	const cJSON *parent = get_field(reader, json, outer, false, is_object, "an object");

	if (!parent && cJSON_GetObjectItemCaseSensitive(json, outer))
		return NULL;
	if (has_status(reader->backend, "validated") &&
		!cJSON_GetObjectItemCaseSensitive(parent, key + strlen(outer) + 1))
		manifest_error(reader,
			"status is validated, but %s is missing" SDC_FIX
			"add it, as %s, or say experimental",
			key, expected);
	return get_field(reader, parent, key, false, is_valid, expected);
}

static void read_validation(const struct manifest_reader *reader)
{
	const cJSON *item,
		*tolerance = get_validation_field(reader, "numerics", "numerics.tolerance",
			is_object, "an object such as {\"max_abs\": 0.001}");
	const cJSON *entry = get_validation_field(
		reader, "reference", "reference.entrypoint", is_path, INNER_PATH);
	bool has_limit = false;
	char key[200];

	cJSON_ArrayForEach (item, tolerance) {
		snprintf(key, sizeof(key), "numerics.tolerance.%s", item->string);
		if (strcmp(item->string, "note") == 0)
			continue;
		check_value(reader, item, key, is_tolerance, "a number that is not negative");
		has_limit = true;
	}
	if (tolerance && !has_limit && has_status(reader->backend, "validated"))
		manifest_error(reader,
			"status is validated, but numerics.tolerance holds no number" SDC_FIX
			"add one, such as max_abs");
	if (entry && !is_in_repository(reader, entry->valuestring, SDC_REGULAR_FILE))
		manifest_warning(reader,
			"reference.entrypoint names %s, which is no file of the repository "
			"yet" SDC_FIX "add it, or correct the path",
			entry->valuestring);
}

void sdc_backend_read(struct sdc_backend *backend, struct sdc_report *report)
{
	const struct manifest_reader reader = { backend, report };
	struct sdc_text text = { 0 };
	const cJSON *name;

	if (sdc_read_file(backend->manifest, MAX_MANIFEST_SIZE, &text, report) == SIDECAR_OK)
		sdc_json_parse(&text, backend->manifest, SIDECAR_CONTRACT_VIOLATED, &backend->json,
			report);
	sdc_text_free(&text);
	if (!backend->json ||
		!check_value(&reader, backend->json, "the top level", is_object, "an object"))
		return;
	name = get_field(
		&reader, backend->json, "name", true, is_nonempty_string, "the backend's name");
	if (name && strcmp(name->valuestring, backend->name) != 0)
		manifest_error(&reader,
			"name is %.200s, but its %s is named for %s" SDC_FIX "make them the same",
			name->valuestring, backend->flat ? "file" : "folder", backend->name);
	backend->abi_version = number_of(get_field(&reader, backend->json, "abi_version", true,
		is_version, "a whole number from 1 up"));
	backend->status = cJSON_GetStringValue(get_field(&reader, backend->json, "status", true,
		is_status, "planned, experimental or validated"));
	read_sources(&reader);
	read_build(&reader);
	read_models(&reader);
	read_validation(&reader);
}
