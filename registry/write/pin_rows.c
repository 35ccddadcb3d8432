/* The slots and arguments here must match the SIDECAR_PIN macros in sidecar_registry.h. */
#include "registry/write/pin_rows.h"

#include <inttypes.h>
#include <stdio.h>

struct sidecar_record sdc_pin_row_make(const struct sdc_file *file, uint64_t build_id)
{
	struct sidecar_record row = { .format = SIDECAR_RECORD_FORMAT };

	snprintf(row.name, sizeof(row.name), "%s", file->name);
	snprintf(row.text[0], sizeof(row.text[0]), "%s", sdc_hex(&file->hashes.sha256).text);
	snprintf(row.text[1], sizeof(row.text[1]), "%s", sdc_hex(&file->hashes.verity).text);
	row.number[0] = file->size;
	row.number[1] = file->mode;
	if (file->library) {
		row.kind = SIDECAR_ROW_PIN_LIBRARY;
		snprintf(row.text[2], sizeof(row.text[2]), "%s", file->soname);
		row.number[2] = file->order;
		row.number[3] = build_id;
	} else {
		row.kind = SIDECAR_ROW_PIN;
		row.number[2] = build_id;
	}
	return row;
}

static void write_pin(const struct sdc_file *file, struct sdc_text *text)
{
	const uint64_t build_id = sdc_row_build_id(file->row);

	sdc_text_printf(text, "SIDECAR_PIN%s(",
		file->library      ? "_LIBRARY"
			: build_id ? "_BINARY"
				   : "");
	sdc_text_c_string(text, file->name);
	sdc_text_printf(text, ", %" PRIu64 ", 0%o,\n\t\"%s\",\n\t\"%s\"", file->size, file->mode,
		sdc_hex(&file->hashes.sha256).text, sdc_hex(&file->hashes.verity).text);
	if (file->library) {
		sdc_text_printf(text, ",\n\t");
		sdc_text_c_string(text, file->soname);
		sdc_text_printf(text, ", %zu", file->order);
	}
	if (build_id)
		sdc_text_printf(text, ", 0x%016" PRIx64, build_id);
	sdc_text_printf(text, "),\n");
}

void sdc_pins_write(const struct sdc_registry *registry, struct sdc_text *text)
{
	sdc_text_printf(text,
		"/*\n"
		" * sidecar pins, format 1. Written by `sidecar pin`: review it and commit it, but "
		"do not\n"
		" * edit it. A row has a file's name, size, mode, SHA-256 and fs-verity digest, "
		"and for a\n"
		" * library its SONAME and its place in the load order. A binary's ends in its "
		"build ID.\n"
		" */\n");
	for (size_t i = 0; i < registry->file_count; i++) {
		if (sdc_row_is_pin(registry->files[i].row))
			write_pin(&registry->files[i], text);
	}
}
