/* Registry records: out of an ELF file, as raw bytes, or spelt as text. */
#include <string.h>

#include "binary/elf.h"
#include "registry/read/section.h"
#include "registry/write/pin_rows.h"
#include "release/manifest.h"
#include "release/zip/layout.h"
#include "tests/fuzz/fuzz.h"

static const char *next_field(char **line)
{
	return *line ? strsep(line, "|") : "";
}

/*
 * Mutation soon breaks a fixed layout, so a row may also be a line:
 * kind|name|text|text|text|real|number|number...
 */
static struct sidecar_record *spell(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *rest = text;
	struct sidecar_record *records, *row;
	size_t lines = 1;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n';
	row = records = calloc(lines + 1, sizeof(*records));
	REQUIRE(text && records);
	for (char *line; (line = strsep(&rest, "\n")); row++) {
		row->format = SIDECAR_RECORD_FORMAT;
		row->kind = (uint32_t)strtoul(next_field(&line), NULL, 10);
		snprintf(row->name, sizeof(row->name), "%s", next_field(&line));
		for (size_t i = 0; i < ARRAY_LEN(row->text); i++)
			snprintf(row->text[i], sizeof(row->text[i]), "%s", next_field(&line));
		row->real = strtod(next_field(&line), NULL);
		for (size_t i = 0; i < ARRAY_LEN(row->number); i++)
			row->number[i] = strtoull(next_field(&line), NULL, 0);
	}
	free(text);
	return records;
}

static void require_harmless(const char *name)
{
	REQUIRE(name[0] && name[0] != '/' && !strpbrk(name, "\\\r\n\033"));
	REQUIRE(strcmp(name, "..") != 0 && !sdc_starts_with(name, "../"));
	REQUIRE(!strstr(name, "/../") && !sdc_ends_with(name, "/.."));
}

/* Whatever is accepted can be written out in every format, and its manifest read back. */
static void use(const struct sdc_registry *registry, struct sdc_report *report)
{
	struct sdc_zip_member *members = sdc_zip_members(registry);
	struct sdc_text manifest = { 0 }, pins = { 0 };
	unsigned char header[SDC_ZIP_RECORD_MAX];
	struct sdc_archive_summary facts = { 0 };
	struct sdc_release release;

	require_harmless(registry->release);
	for (size_t i = 0; i < registry->file_count; i++) {
		require_harmless(registry->files[i].name);
		REQUIRE(sdc_registry_file(registry, registry->files[i].name) ==
			&registry->files[i]);
		REQUIRE(sdc_zip_central_header(&members[i], header) <= sizeof(header));
	}
	sdc_pins_write(registry, &pins);
	REQUIRE(sdc_release_locate(&release, registry, "dist", report) == SIDECAR_OK);
	sdc_manifest_write(registry, &release, &facts, &manifest);
	REQUIRE(sdc_manifest_check(registry, &release, &facts, &manifest, report) == SIDECAR_OK);
	sdc_text_free(&manifest);
	sdc_text_free(&pins);
	free(members);
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	struct sidecar_record *records = NULL;
	struct sdc_registry registry = { 0 };
	enum sidecar_status status = SIDECAR_OK;

	if (sdc_elf_has_magic(data, size)) {
		status = sdc_section_read(
			fuzz_file(data, size)->fd, "input", NULL, &records, report);
	} else if (size > 0 && data[0] == 'S') {
		records = calloc(size / sizeof(*records) + 2, sizeof(*records));
		REQUIRE(records);
		memcpy(records, data, size);
	} else {
		records = spell(data, size);
	}
	if (status == SIDECAR_OK)
		status = sdc_registry_parse(records, &registry, report);
	if (status == SIDECAR_OK)
		use(&registry, report);
	sdc_registry_free(&registry);
	free(records);
	return status;
}
