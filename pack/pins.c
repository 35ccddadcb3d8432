/* Decides what each staged file is pinned as, and in what order the libraries load. */
#include "pack/pins.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "registry/system.h"
#include "registry/write/pin_rows.h"

enum mark { DATA, WAITING, VISITING, PLACED };

struct maker {
	const struct sdc_registry *declared;
	const struct sdc_stage *stage;
	struct sdc_report *report;
	struct place {
		enum mark mark;
		size_t order;
		bool own; /* SIDECAR_LIBRARY names it */
	} * places; /* for each staged file */
	size_t placed;
};

static bool is_own(const struct maker *maker, const struct sdc_staged *file)
{
	return maker->places[file - maker->stage->files].own;
}

static bool is_named_as_code(const char *name)
{
	static const char *const endings[] = { ".so", ".dll", ".dylib", ".cubin", ".fatbin",
		".ptx" };
	const char *versioned = strstr(sdc_base_name(name), ".so.");

	for (size_t i = 0; i < ARRAY_LEN(endings); i++) {
		if (sdc_ends_with(name, endings[i]))
			return true;
	}
	return versioned && sdc_made_of(versioned + 4, SDC_DIGITS ".");
}

static enum sidecar_status vet_file(
	const struct maker *maker, const struct sdc_staged *file, bool own)
{
	bool code = own || is_named_as_code(file->name);

	if (file->lfs_pointer)
		return sdc_fail(maker->report, SIDECAR_PACKAGE_INCOMPLETE, file->name,
			"is a Git LFS pointer, not the file itself" SDC_FIX "run `git lfs pull`");
	if (code && file->size == 0)
		return sdc_fail(maker->report, SIDECAR_PACKAGE_INCOMPLETE, file->name,
			"is empty, so its build or download failed" SDC_FIX "make it again");
	if (code && file->stand_in)
		return sdc_fail(maker->report, SIDECAR_PACKAGE_INCOMPLETE, file->name,
			"is %s, not the file itself" SDC_FIX "fetch it again", file->stand_in);
	if (code && file->elf_error == EBADMSG)
		return sdc_fail(maker->report, SIDECAR_PACKAGE_INCOMPLETE, file->name,
			"is a shared library that is truncated or damaged" SDC_FIX "make it again");
	if (own && file->same_as)
		return sdc_fail(maker->report, SIDECAR_REGISTRY_INVALID, file->name,
			"is another name for a library that is packed once, as %s" SDC_FIX
			"give that name in SIDECAR_LIBRARY",
			file->same_as->name);
	if (own && file->elf_error && sdc_platform_is_elf(maker->declared->platform))
		return sdc_fail(maker->report, SIDECAR_CONTRACT_VIOLATED, file->name,
			"SIDECAR_LIBRARY names it, but it is no 64-bit ELF shared library" SDC_FIX
			"link it with -shared");
	return SIDECAR_OK;
}

static enum sidecar_status vet_library(const struct maker *maker, const struct sdc_staged *file)
{
	const char *soname = file->dynamic.soname;
	const char *name = soname && soname[0] ? soname : sdc_base_name(file->name);

	if (soname && strlen(soname) >= SIDECAR_TEXT_SIZE)
		return sdc_fail(maker->report, SIDECAR_LIMIT_EXCEEDED, file->name,
			"its SONAME has more than %d bytes" SDC_FIX "link it with a shorter one",
			SIDECAR_TEXT_SIZE - 1);
	if (sdc_is_never_bundled(name))
		return sdc_fail(maker->report, SIDECAR_CONTRACT_VIOLATED, file->name,
			"%s belongs to the user's driver or C library and cannot be bundled" SDC_FIX
			"remove it",
			name);
	return SIDECAR_OK;
}

static enum sidecar_status check_declared(const struct maker *maker)
{
	const struct sdc_registry *declared = maker->declared;
	enum sidecar_status status = SIDECAR_OK;

	SDC_EACH_ROW (row, declared, SIDECAR_ROW_LIBRARY) {
		const struct sdc_staged *file = sdc_stage_find(maker->stage, row->name);

		if (file)
			maker->places[file - maker->stage->files].own = true;
		else
			status = sdc_fail(maker->report, SIDECAR_PACKAGE_INCOMPLETE, row->name,
				"SIDECAR_LIBRARY names it, but it is not in %s" SDC_FIX
				"build it there",
				maker->stage->path);
	}
	SDC_EACH_ROW (row, declared, SIDECAR_ROW_NEEDS) {
		const struct sdc_staged *file = sdc_stage_find_link(maker->stage, row->name);

		if (file && declared->smoke)
			status = sdc_worse(status,
				sdc_fail(maker->report, SIDECAR_CONTRACT_VIOLATED, file->name,
					"is %s in the stage, but SIDECAR_NEEDS would take that "
					"from outside the package" SDC_FIX
					"replace the row with SIDECAR_ALIAS(\"%s\", \"%s\")",
					row->name, row->name, file->name));
	}
	for (size_t i = 0; i < declared->file_count; i++) {
		const struct sdc_file *row = &declared->files[i];
		const struct sdc_staged *file = sdc_stage_find(maker->stage, row->name);

		file = file && file->same_as ? file->same_as : file;
		if (!file)
			status = sdc_worse(status,
				sdc_fail(maker->report, SIDECAR_PACKAGE_INCOMPLETE, row->name,
					"SIDECAR_FILE pins it, but it is not in %s" SDC_FIX
					"put it there",
					maker->stage->path));
		else if (file->size != row->size)
			status = sdc_worse(status,
				sdc_fail(maker->report, SIDECAR_INTEGRITY_FAILED, row->name,
					"has %" PRIu64
					" bytes, but its SIDECAR_FILE row says %" PRIu64 SDC_FIX
					"restore the file, or correct the row",
					file->size, row->size));
		else
			status = sdc_worse(status,
				sdc_file_check(row, &file->hashes,
					"restore the file, or correct its SIDECAR_FILE row",
					maker->report));
	}
	return status;
}

static bool gets_pin(const struct maker *maker, const struct sdc_staged *file)
{
	return !file->same_as && !sdc_registry_file(maker->declared, file->name);
}

static enum sidecar_status classify(struct maker *maker)
{
	/*
	 * In a package of files only nothing is loaded, so its libraries are files like any other.
	 */
	bool bundles = maker->declared->smoke && sdc_platform_is_elf(maker->declared->platform);
	enum sidecar_status status = check_declared(maker);

	for (size_t i = 0; i < maker->stage->count; i++) {
		const struct sdc_staged *file = &maker->stage->files[i];
		bool own = is_own(maker, file);
		enum sidecar_status verdict = vet_file(maker, file, own);

		if (verdict == SIDECAR_OK && gets_pin(maker, file) &&
			(own || (bundles && sdc_staged_is_library(file)))) {
			maker->places[i].mark = WAITING;
			verdict = vet_library(maker, file);
		}
		status = sdc_worse(status, verdict);
	}
	return status;
}

static const struct sdc_staged *find_need(const struct maker *maker, const char *name)
{
	SDC_EACH_ROW (row, maker->declared, SIDECAR_ROW_ALIAS) {
		if (strcmp(sdc_row_alias(row), name) == 0)
			return sdc_stage_find(maker->stage, row->name);
	}
	/* Pins that were made with such a row keep their order. A host corrects it as it loads. */
	if (sdc_registry_row(maker->declared, SIDECAR_ROW_NEEDS, name))
		return NULL;
	return sdc_stage_find_library(maker->stage, name);
}

/* Places a library after all those that it needs. */
static enum sidecar_status place(struct maker *maker, const struct sdc_staged *file)
{
	struct place *own_place = &maker->places[file - maker->stage->files];
	enum sidecar_status status = SIDECAR_OK;

	if (own_place->mark == VISITING)
		return sdc_fail(maker->report, SIDECAR_CONTRACT_VIOLATED, file->name,
			"needs a library that in turn needs it, so neither can be loaded "
			"first" SDC_FIX "link them into one");
	if (own_place->mark != WAITING)
		return SIDECAR_OK;
	own_place->mark = VISITING;
	for (size_t i = 0; status == SIDECAR_OK && i < file->dynamic.need_count; i++) {
		const struct sdc_staged *need = find_need(maker, file->dynamic.needs[i]);

		if (need && need != file)
			status = place(maker, need);
	}
	own_place->mark = PLACED;
	own_place->order = maker->placed++;
	return status;
}

static enum sidecar_status order_libraries(struct maker *maker)
{
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < maker->stage->count; i++) {
		if (maker->places[i].mark == WAITING && !is_own(maker, &maker->stage->files[i]))
			status = place(maker, &maker->stage->files[i]);
	}
	SDC_EACH_ROW (row, maker->declared, SIDECAR_ROW_LIBRARY) {
		if (status == SIDECAR_OK)
			status = place(maker, sdc_stage_find(maker->stage, row->name));
	}
	return status;
}

static struct sidecar_record make_pin(const struct sdc_staged *file, const struct place *at)
{
	const struct sdc_file pinned = {
		.name = file->name,
		.size = file->size,
		.mode = file->mode,
		.hashes = file->hashes,
		.library = at->mark == PLACED,
		.soname = file->dynamic.soname ? file->dynamic.soname : "",
		.order = at->order,
	};

	return sdc_pin_row_make(&pinned, file->build_id);
}

enum sidecar_status sdc_pins_make(const struct sdc_registry *declared,
	const struct sdc_stage *stage, struct sidecar_record **records, struct sdc_report *report)
{
	struct maker maker = { declared, stage, report, calloc(stage->count, sizeof(struct place)),
		0 };
	struct sidecar_record *row = calloc(declared->count + stage->count + 1, sizeof(*row));
	enum sidecar_status status =
		maker.places && row ? classify(&maker) : sdc_fail_memory(report);

	*records = row;
	if (status == SIDECAR_OK)
		status = order_libraries(&maker);
	for (size_t i = 0; status == SIDECAR_OK && i < declared->count; i++) {
		if (!sdc_row_is_pin(&declared->records[i]))
			*row++ = declared->records[i];
	}
	for (size_t i = 0; status == SIDECAR_OK && i < stage->count; i++) {
		if (gets_pin(&maker, &stage->files[i]))
			*row++ = make_pin(&stage->files[i], &maker.places[i]);
	}
	if (status == SIDECAR_OK)
		*row = declared->records[declared->count];
	free(maker.places);
	return status;
}
