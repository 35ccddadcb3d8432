/* Reads a library's dynamic symbols and their versions with libelf. */
#include "binary/tools/symbols.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "binary/tools/libelf.h"
#include "common/text.h"

#define VERSION_HIDDEN 0x8000
#define MAX_VERSIONS 4096

struct reader {
	Elf *elf;
	struct sdc_symbols *symbols;
	struct need {
		unsigned index;
		const char *name;
		bool used;
	} * needs;
	size_t need_count;
	bool damaged, failed;
};

static void add_name(struct reader *reader, struct sdc_names *list, const char *name)
{
	char **names = sdc_grow(list->names, list->count, sizeof(*names));

	if (names) {
		list->names = names;
		names[list->count] = strdup(name);
	}
	if (names && names[list->count])
		list->count++;
	else
		reader->failed = true;
}

static void add_import(struct reader *reader, const char *version, const char *symbol)
{
	struct sdc_symbols *symbols = reader->symbols;
	struct sdc_import *imports =
		sdc_grow(symbols->imports, symbols->import_count, sizeof(*imports));
	struct sdc_import *import;

	reader->failed |= !imports;
	if (!imports)
		return;
	symbols->imports = imports;
	import = &imports[symbols->import_count++];
	*import = (struct sdc_import){ strdup(version), symbol ? strdup(symbol) : NULL };
	reader->failed |= !import->version || (symbol && !import->symbol);
}

static void sort_and_merge(struct sdc_names *list)
{
	size_t kept = 1;

	if (list->count == 0)
		return;
	qsort(list->names, list->count, sizeof(char *), sdc_compare_strings);
	for (size_t i = 1; i < list->count; i++) {
		if (strcmp(list->names[i], list->names[kept - 1]) == 0)
			free(list->names[i]);
		else
			list->names[kept++] = list->names[i];
	}
	list->count = kept;
}

bool sdc_names_have(const struct sdc_names *names, const char *name)
{
	return names->count > 0 &&
		bsearch(&name, names->names, names->count, sizeof(char *), sdc_compare_strings);
}

static Elf_Data *find_table(struct reader *reader, unsigned type, GElf_Shdr *header)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(reader->elf, section));) {
		if (gelf_getshdr(section, header) && header->sh_type == type) {
			Elf_Data *data = elf_getdata(section, NULL);

			reader->damaged |= !data;
			return data;
		}
	}
	return NULL;
}

static void read_needs_of(struct reader *reader, Elf_Data *data, size_t strings, size_t at)
{
	for (GElf_Vernaux entry;; at += entry.vna_next) {
		const char *name = at < INT_MAX && gelf_getvernaux(data, (int)at, &entry)
			? elf_strptr(reader->elf, strings, entry.vna_name)
			: NULL;
		struct need *needs;

		if (!name || reader->need_count == MAX_VERSIONS) {
			reader->damaged = true;
			return;
		}
		needs = sdc_grow(reader->needs, reader->need_count, sizeof(*needs));
		reader->failed |= !needs;
		if (!needs)
			return;
		reader->needs = needs;
		needs[reader->need_count++] = (struct need){ entry.vna_other, name, false };
		if (entry.vna_next == 0)
			return;
	}
}

static void read_needs(struct reader *reader)
{
	GElf_Shdr header;
	Elf_Data *data = find_table(reader, SHT_GNU_verneed, &header);
	GElf_Verneed file;

	for (size_t at = 0; data && !reader->damaged && !reader->failed; at += file.vn_next) {
		if (at >= INT_MAX || !gelf_getverneed(data, (int)at, &file)) {
			reader->damaged = true;
			return;
		}
		read_needs_of(reader, data, header.sh_link, at + file.vn_aux);
		if (file.vn_next == 0)
			return;
	}
}

/* Older linkers export these from every library. */
static bool is_linker_made(const char *name)
{
	static const char *const names[] = { "_init", "_fini", "_edata", "_end", "__end__" };

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		if (strcmp(name, names[i]) == 0)
			return true;
	}
	return sdc_starts_with(name, "__bss_") || sdc_starts_with(name, "_bss_");
}

static void read_symbol(
	struct reader *reader, const GElf_Sym *symbol, const char *name, unsigned version)
{
	struct sdc_symbols *symbols = reader->symbols;
	int type = GELF_ST_TYPE(symbol->st_info), visibility = GELF_ST_VISIBILITY(symbol->st_other);

	if (symbol->st_shndx == SHN_UNDEF) {
		for (size_t i = 0; i < reader->need_count; i++) {
			if (reader->needs[i].index == (version & (VERSION_HIDDEN - 1))) {
				add_import(reader, reader->needs[i].name, name);
				reader->needs[i].used = true;
			}
		}
		return;
	}
	/* An absolute symbol only names one of the library's own versions. */
	if (symbol->st_shndx == SHN_ABS || GELF_ST_BIND(symbol->st_info) == STB_LOCAL ||
		(version & VERSION_HIDDEN) ||
		(visibility != STV_DEFAULT && visibility != STV_PROTECTED))
		return;
	add_name(reader,
		type == STT_FUNC || type == STT_GNU_IFUNC ? &symbols->functions : &symbols->objects,
		name);
	if (visibility == STV_DEFAULT && !is_linker_made(name))
		add_name(reader, &symbols->overridable, name);
}

static void read_table(struct reader *reader)
{
	GElf_Shdr header;
	Elf_Data *versions = find_table(reader, SHT_GNU_versym, &header);
	Elf_Data *table = find_table(reader, SHT_DYNSYM, &header);
	GElf_Sym symbol;

	reader->damaged |= !table;
	for (int i = 0; table && !reader->failed && gelf_getsym(table, i, &symbol); i++) {
		const char *name = elf_strptr(reader->elf, header.sh_link, symbol.st_name);
		GElf_Versym version = 0;

		if (!name || (versions && !gelf_getversym(versions, i, &version)))
			reader->damaged = true;
		else
			read_symbol(reader, &symbol, name, version);
	}
	for (size_t i = 0; i < reader->need_count; i++) {
		if (!reader->needs[i].used)
			add_import(reader, reader->needs[i].name, NULL);
	}
}

int sdc_symbols_read(int fd, struct sdc_symbols *symbols)
{
	struct reader reader = { .symbols = symbols, .elf = sdc_elf_open(fd) };
	int error;

	read_needs(&reader);
	read_table(&reader);
	error = reader.failed ? ENOMEM : sdc_elf_fault();
	symbols->readable = !reader.damaged;
	sort_and_merge(&symbols->functions);
	sort_and_merge(&symbols->objects);
	sort_and_merge(&symbols->overridable);
	free(reader.needs);
	elf_end(reader.elf);
	return error;
}

static void free_names(struct sdc_names *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->names[i]);
	free(list->names);
}

void sdc_symbols_free(struct sdc_symbols *symbols)
{
	free_names(&symbols->functions);
	free_names(&symbols->objects);
	free_names(&symbols->overridable);
	for (size_t i = 0; i < symbols->import_count; i++) {
		free(symbols->imports[i].version);
		free(symbols->imports[i].symbol);
	}
	free(symbols->imports);
	*symbols = (struct sdc_symbols){ 0 };
}

const char *sdc_version_number(const char *version, const char *family)
{
	size_t length = strlen(family);

	/* The linker asks for this when it packs relocations, which glibc learnt in 2.36. */
	if (strcmp(version, "GLIBC_ABI_DT_RELR") == 0)
		version = "GLIBC_2.36";
	if (!sdc_starts_with(version, family) || version[length] != '_')
		return NULL;
	return strspn(version + length + 1, SDC_DIGITS) > 0 ? version + length + 1 : NULL;
}
