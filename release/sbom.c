/* Builds the SBOM. It has no time, serial number or tool version, so it is reproducible. */
#include "release/sbom.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "binary/dynamic.h"
#include "common/tools/json.h"
#include "common/tools/json_fields.h"
#include "registry/system.h"

#define PACKAGE_REFERENCE "package"

struct bill {
	const struct sdc_registry *registry;
	struct sdc_json json;
	cJSON *components, *dependencies;
	cJSON *outside; /* the SONAMEs that have a component */
};

struct reference {
	char text[4 * SIDECAR_NAME_SIZE];
};

static struct reference reference_to(const char *kind, const char *name)
{
	struct reference reference;

	snprintf(reference.text, sizeof(reference.text), "%s:%.1000s", kind, name);
	return reference;
}

static void add_hash(struct sdc_json *json, cJSON *component, const struct sdc_digest *sha256)
{
	cJSON *hash = sdc_json_object(json, sdc_json_array(json, component, "hashes"), NULL);

	sdc_json_string(json, hash, "alg", "SHA-256");
	sdc_json_string(json, hash, "content", sdc_hex(sha256).text);
}

static void add_property(
	struct sdc_json *json, cJSON *properties, const char *name, const char *value)
{
	cJSON *property = sdc_json_object(json, properties, NULL);

	sdc_json_string(json, property, "name", name);
	sdc_json_string(json, property, "value", value);
}

static void describe(struct sdc_json *json, cJSON *component, const char *type,
	const char *reference, const char *name)
{
	sdc_json_string(json, component, "type", type);
	sdc_json_string(json, component, "bom-ref", reference);
	sdc_json_string(json, component, "name", name);
}

static void add_package(struct bill *bill, const struct sdc_archive_facts *archive)
{
	const struct sdc_registry *registry = bill->registry;
	struct sdc_digest digest = sdc_registry_digest(registry);
	struct sdc_json *json = &bill->json;
	cJSON *item =
		sdc_json_object(json, sdc_json_object(json, json->root, "metadata"), "component");

	describe(json, item, "library", PACKAGE_REFERENCE, registry->name);
	sdc_json_string(json, item, "version", registry->version);
	add_hash(json, item, &archive->sha256);
	item = sdc_json_array(json, item, "properties");
	add_property(json, item, "sidecar:platform", registry->platform);
	add_property(json, item, "sidecar:variant", registry->variant);
	add_property(json, item, "sidecar:package-digest", sdc_hex(&digest).text);
}

/* Gives the list of what the component @reference depends on. */
static cJSON *add_dependent(struct bill *bill, const char *reference)
{
	cJSON *item = sdc_json_object(&bill->json, bill->dependencies, NULL);

	sdc_json_string(&bill->json, item, "ref", reference);
	return sdc_json_array(&bill->json, item, "dependsOn");
}

static void add_need(struct bill *bill, cJSON *needs, const char *soname)
{
	/* A declared name stays an outside one, so that a published SBOM keeps its bytes. */
	const struct sdc_file *bundled = sdc_registry_row(bill->registry, SIDECAR_ROW_NEEDS, soname)
		? NULL
		: sdc_registry_library(bill->registry, soname);
	struct reference reference;
	char name[SIDECAR_NAME_SIZE];

	sdc_printable(name, sizeof(name), soname);
	reference = bundled ? reference_to("file", bundled->name) : reference_to("outside", name);
	if (!sdc_texts_have(needs, reference.text))
		sdc_json_string(&bill->json, needs, NULL, reference.text);
	if (!bundled && !sdc_texts_have(bill->outside, name))
		sdc_json_string(&bill->json, bill->outside, NULL, name);
}

static enum sidecar_status add_file(struct bill *bill, const struct sdc_file *file,
	const int *libraries, struct sdc_report *report)
{
	struct reference reference = reference_to("file", file->name);
	cJSON *item = sdc_json_object(&bill->json, bill->components, NULL);
	struct sdc_dynamic dynamic = { 0 };
	int error;

	describe(&bill->json, item, file->library ? "library" : "file", reference.text, file->name);
	add_hash(&bill->json, item, &file->hashes.sha256);
	/* In CycloneDX, no entry means that the dependencies are unknown; an empty one, none. */
	if (!file->library || !sdc_platform_is_elf(bill->registry->platform))
		return SIDECAR_OK;
	item = add_dependent(bill, reference.text);
	error = sdc_dynamic_read(libraries[file->order], file->size, &dynamic);
	for (size_t i = 0; !error && i < dynamic.need_count; i++)
		add_need(bill, item, dynamic.needs[i]);
	sdc_dynamic_free(&dynamic);
	return error ? sdc_fail_errno(report, error, file->name, "read what it needs") : SIDECAR_OK;
}

static void add_outside(struct bill *bill, const char *soname)
{
	struct sdc_json *json = &bill->json;
	cJSON *item = sdc_json_object(json, bill->components, NULL);

	describe(json, item, "library", reference_to("outside", soname).text, soname);
	add_property(json, sdc_json_array(json, item, "properties"), "sidecar:supplied-by",
		sdc_is_base_library(soname) ? "system" : "host");
}

/* Delete the root of @json in every case. */
static enum sidecar_status build(const struct sdc_registry *registry, const int *libraries,
	const struct sdc_archive_facts *archive, struct sdc_json *json, struct sdc_report *report)
{
	struct bill bill = { registry, sdc_json_new(), .outside = cJSON_CreateArray() };
	enum sidecar_status status = SIDECAR_OK;
	cJSON *root = bill.json.root, *needs;
	const cJSON *name;

	sdc_json_string(&bill.json, root, "bomFormat", "CycloneDX");
	sdc_json_string(&bill.json, root, "specVersion", "1.6");
	sdc_json_integer(&bill.json, root, "version", 1);
	add_package(&bill, archive);
	bill.components = sdc_json_array(&bill.json, root, "components");
	bill.dependencies = sdc_json_array(&bill.json, root, "dependencies");
	needs = add_dependent(&bill, PACKAGE_REFERENCE);
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_NEEDS)
		add_need(&bill, needs, row->name);
	/* The CUDA runtime opens the driver by itself, so no library names it. */
	if (registry->cuda && sdc_platform_is_elf(registry->platform))
		add_need(&bill, needs, SDC_DRIVER_SONAME);
	for (size_t i = 0; status == SIDECAR_OK && i < registry->file_count; i++) {
		const struct sdc_file *file = &registry->files[i];

		sdc_json_string(&bill.json, needs, NULL, reference_to("file", file->name).text);
		status = add_file(&bill, file, libraries, report);
	}
	cJSON_ArrayForEach (name, bill.outside)
		add_outside(&bill, name->valuestring);
	cJSON_Delete(bill.outside);
	*json = bill.json;
	return status == SIDECAR_OK && json->failed ? sdc_fail_memory(report) : status;
}

enum sidecar_status sdc_sbom_write(const struct sdc_registry *registry, const int *libraries,
	const struct sdc_archive_facts *archive, struct sdc_text *text, struct sdc_report *report)
{
	struct sdc_json json;
	enum sidecar_status status = build(registry, libraries, archive, &json, report);

	sdc_json_finish(&json, text);
	return status == SIDECAR_OK && text->failed ? sdc_fail_memory(report) : status;
}

enum sidecar_status sdc_sbom_check(const struct sdc_registry *registry, const int *libraries,
	const struct sdc_archive_facts *archive, const char *name, const struct sdc_text *text,
	struct sdc_report *report)
{
	struct sdc_json expected;
	cJSON *found = NULL;
	char difference[700];
	enum sidecar_status status = build(registry, libraries, archive, &expected, report);

	if (status == SIDECAR_OK)
		status = sdc_json_parse(text, name, SIDECAR_RELEASE_MISMATCH, &found, report);
	if (status == SIDECAR_OK &&
		sdc_json_differs(expected.root, found, difference, sizeof(difference)))
		status = sdc_fail(report, SIDECAR_RELEASE_MISMATCH, name,
			"it does not describe this package: %s" SDC_FIX
			"run `pack --release --sbom` again",
			difference);
	cJSON_Delete(expected.root);
	cJSON_Delete(found);
	return status;
}
