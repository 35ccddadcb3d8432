/* Writes the smallest shared library that the dynamic linker accepts. */
#include "runtime/load/linux/alias.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "binary/dynamic.h"
#include "common/file.h"

/* The largest page size of any supported machine. */
#define PAGE 65536

/* It is mapped whole at address 0, so an offset is also an address. */
struct image {
	Elf64_Ehdr header;
	Elf64_Phdr segments[3];
	Elf64_Dyn entries[8];
	Elf64_Sym no_symbol;
	Elf64_Word hash[4]; /* one empty bucket, and a chain for the null symbol */
	struct strings {
		char empty[8], soname[SIDECAR_NAME_SIZE], needed[SDC_PATH_MAX];
	} strings;
};

#define AT(member) offsetof(struct image, member)

static const struct image blank = {
	.header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = SDC_THIS_MACHINE,
		.e_version = EV_CURRENT,
		.e_phoff = AT(segments),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_phentsize = sizeof(Elf64_Phdr),
		.e_phnum = ARRAY_LEN(blank.segments),
	},
	.segments = {
		{ PT_LOAD, PF_R | PF_W, 0, 0, 0, sizeof(blank), sizeof(blank), PAGE },
		{ PT_DYNAMIC, PF_R | PF_W, AT(entries), AT(entries), AT(entries), sizeof(blank.entries),
			sizeof(blank.entries), 8 },
		/* Without this the linker would make the host's stacks executable. */
		{ PT_GNU_STACK, PF_R | PF_W, .p_align = 16 },
	},
	.entries = {
		{ DT_SONAME, { offsetof(struct strings, soname) } },
		{ DT_NEEDED, { offsetof(struct strings, needed) } },
		{ DT_HASH, { AT(hash) } },
		{ DT_SYMTAB, { AT(no_symbol) } },
		{ DT_SYMENT, { sizeof(Elf64_Sym) } },
		{ DT_STRTAB, { AT(strings) } },
		{ DT_STRSZ, { sizeof(struct strings) } },
	},
	.hash = { 1, 1 },
};

void *sdc_alias_load(const char *name, void *library, int *fd, struct sdc_load_error *error)
{
	struct image image = blank;

	snprintf(image.strings.soname, sizeof(image.strings.soname), "%s", name);
	snprintf(
		image.strings.needed, sizeof(image.strings.needed), "%s", sdc_linker_name(library));
	*error = (struct sdc_load_error){ .shortage = sdc_os_sealed_make(
						  name, &image, sizeof(image), false, fd) };
	return error->shortage ? NULL : sdc_linker_load(*fd, "", error);
}

/*
 * Opens the library behind an alias. An alias is recognized by its size and its one dependency,
 * because another copy of libsidecar in this process may have made it.
 */
static void *open_target(void *alias)
{
	struct sdc_dynamic dynamic = { 0 };
	char path[SDC_PATH_MAX];
	struct stat status;
	void *target = NULL;

	if (sdc_starts_with(sdc_linker_name(alias), "/proc/") && sdc_linker_path(alias, path) &&
		stat(path, &status) == 0 && (size_t)status.st_size <= sizeof(struct image) &&
		sdc_dynamic_read_path(path, &dynamic) == 0 && dynamic.need_count == 1)
		target = sdc_linker_open_loaded(dynamic.needs[0]);
	sdc_dynamic_free(&dynamic);
	return target;
}

void *sdc_alias_resolve(const char *name, bool *aliased)
{
	void *named = sdc_linker_open_loaded(name), *target = named ? open_target(named) : NULL;

	if (aliased)
		*aliased = target;
	if (!target)
		return named;
	sdc_linker_close(named);
	return target;
}
