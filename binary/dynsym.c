#include "binary/dynsym.h"

#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "common/file.h"

#define VERSION_HIDDEN 0x8000
#define FIRST_VERSION 2 /* indexes 0 and 1 mean "local" and "no version" */

struct dynsym_reader {
	struct sdc_elf elf;
	struct sdc_dynsym *table;
	size_t strings_size, symbol_count;
	struct Elf64_Rela *relocations[2]; /* DT_RELA and DT_JMPREL */
	size_t relocation_counts[2];
};

/*
 * Reads @count items into new memory and adds a zero item. It does nothing if *error is already
 * set. Free the result in every case.
 */
static void *read_array(
	struct dynsym_reader *reader, uint64_t address, uint64_t count, size_t size, int *error)
{
	void *items;

	if (!*error && count > reader->elf.size / size)
		*error = EBADMSG;
	items = *error ? NULL : calloc(count + 1, size);
	if (!*error && !items)
		*error = ENOMEM;
	if (!*error && count > 0)
		*error = sdc_elf_read_address(&reader->elf, address, items, count * size);
	return items;
}

static uint64_t dynamic_value(const struct dynsym_reader *reader, int64_t tag)
{
	return sdc_elf_dynamic_value(&reader->elf, tag);
}

static const char *string_at(const struct dynsym_reader *reader, uint64_t index)
{
	reader->table->bad_name |= index >= reader->strings_size;
	return reader->table->strings + MIN(index, reader->strings_size);
}

/* The GNU hash table has no symbol count. The last symbol ends the chain that starts last. */
static int count_by_gnu_hash(struct dynsym_reader *reader, uint64_t address)
{
	struct {
		uint32_t buckets, first_symbol, bloom_words, bloom_shift;
	} header = { 0 };
	int error = sdc_elf_read_address(&reader->elf, address, &header, sizeof(header));
	uint32_t *buckets, hash = 0;
	uint64_t last = 0;

	address += sizeof(header) + header.bloom_words * sizeof(uint64_t);
	buckets = read_array(reader, address, header.buckets, sizeof(*buckets), &error);
	for (size_t i = 0; !error && i < header.buckets; i++)
		last = MAX(last, buckets[i]);
	free(buckets);
	address += header.buckets * sizeof(*buckets);
	for (; !error && last > 0 && !(hash & 1); last++)
		error = sdc_elf_read_address(&reader->elf,
			address + (last - header.first_symbol) * sizeof(hash), &hash, sizeof(hash));
	reader->symbol_count = MAX(last, header.first_symbol);
	return error;
}

static int count_symbols(struct dynsym_reader *reader)
{
	uint32_t header[2] = { 0 };
	int error = 0;

	if (dynamic_value(reader, DT_GNU_HASH))
		return count_by_gnu_hash(reader, dynamic_value(reader, DT_GNU_HASH));
	if (dynamic_value(reader, DT_HASH))
		error = sdc_elf_read_address(
			&reader->elf, dynamic_value(reader, DT_HASH), header, sizeof(header));
	reader->symbol_count = header[1];
	return error;
}

/*
 * Skips the relative relocations, which come first and name no symbol. Large libraries have
 * millions of them.
 */
static int read_relocations(struct dynsym_reader *reader)
{
	uint64_t all = dynamic_value(reader, DT_RELASZ) / sizeof(struct Elf64_Rela);
	uint64_t relative = MIN(dynamic_value(reader, DT_RELACOUNT), all);
	const uint64_t addresses[] = { dynamic_value(reader, DT_RELA) +
			relative * sizeof(struct Elf64_Rela),
		dynamic_value(reader, DT_JMPREL) };
	int error = 0;

	reader->relocation_counts[0] = all - relative;
	reader->relocation_counts[1] =
		dynamic_value(reader, DT_PLTRELSZ) / sizeof(struct Elf64_Rela);
	for (size_t t = 0; t < ARRAY_LEN(addresses); t++) {
		reader->relocations[t] = read_array(reader, addresses[t],
			reader->relocation_counts[t], sizeof(struct Elf64_Rela), &error);
		/* The hash table of a library that exports nothing does not count its imports. */
		for (size_t i = 0; !error && i < reader->relocation_counts[t]; i++)
			reader->symbol_count = MAX(reader->symbol_count,
				SDC_ELF_R_SYM(reader->relocations[t][i].r_info) + 1);
	}
	return error;
}

/* Each version has its own index, so a repeated index means damage or a loop. */
static int add_version(
	struct dynsym_reader *reader, unsigned index, struct sdc_symbol_version version)
{
	struct sdc_dynsym *table = reader->table;

	index &= VERSION_HIDDEN - 1;
	if (index >= SDC_MAX_SYMBOL_VERSIONS)
		return EBADMSG;
	while (table->version_count <= index) {
		struct sdc_symbol_version *grown =
			sdc_grow(table->versions, table->version_count, sizeof(*grown));

		if (!grown)
			return ENOMEM;
		table->versions = grown;
		grown[table->version_count++] = (struct sdc_symbol_version){ 0 };
	}
	if (table->versions[index].name)
		return EBADMSG;
	table->versions[index] = version;
	return 0;
}

static int read_defined_versions(struct dynsym_reader *reader)
{
	int error = 0;

	for (uint64_t at = dynamic_value(reader, DT_VERDEF); !error && at;) {
		struct Elf64_Verdef version = { 0 };
		struct Elf64_Verdaux name;

		error = sdc_elf_read_address(&reader->elf, at, &version, sizeof(version));
		if (!error)
			error = sdc_elf_read_address(
				&reader->elf, at + version.vd_aux, &name, sizeof(name));
		if (!error)
			error = add_version(reader, version.vd_ndx,
				(struct sdc_symbol_version){
					.name = string_at(reader, name.vda_name) });
		at = version.vd_next ? at + version.vd_next : 0;
	}
	return error;
}

static int read_needed_versions(struct dynsym_reader *reader)
{
	int error = 0;

	for (uint64_t at = dynamic_value(reader, DT_VERNEED); !error && at;) {
		struct Elf64_Verneed file = { 0 };

		error = sdc_elf_read_address(&reader->elf, at, &file, sizeof(file));
		for (uint64_t next = at + file.vn_aux; !error && next;) {
			struct Elf64_Vernaux version = { 0 };

			error = sdc_elf_read_address(&reader->elf, next, &version, sizeof(version));
			if (!error)
				error = add_version(reader, version.vna_other,
					(struct sdc_symbol_version){
						string_at(reader, version.vna_name),
						string_at(reader, file.vn_file),
						version.vna_flags & VER_FLG_WEAK });
			next = version.vna_next ? next + version.vna_next : 0;
		}
		at = file.vn_next ? at + file.vn_next : 0;
	}
	return error;
}

static struct sdc_symbol symbol_of(
	const struct dynsym_reader *reader, const struct Elf64_Sym *raw, unsigned version)
{
	unsigned short index = (unsigned short)(version & (VERSION_HIDDEN - 1));
	struct sdc_symbol symbol = {
		.name = string_at(reader, raw->st_name),
		.version_index = index,
		.type = SDC_ELF_ST_TYPE(raw->st_info),
		.binding = SDC_ELF_ST_BIND(raw->st_info),
		.visibility = SDC_ELF_ST_VISIBILITY(raw->st_other),
		.defined = raw->st_shndx != SHN_UNDEF,
		.absolute = raw->st_shndx == SHN_ABS,
		.hidden_version = version & VERSION_HIDDEN,
	};

	if (index >= FIRST_VERSION && index < reader->table->version_count) {
		symbol.version = reader->table->versions[index].name;
		symbol.version_file = reader->table->versions[index].file;
	}
	return symbol;
}

static int read_symbols(struct dynsym_reader *reader)
{
	size_t count = reader->symbol_count;
	uint64_t versions_at = dynamic_value(reader, DT_VERSYM);
	int error = 0;
	struct Elf64_Sym *raw =
		read_array(reader, dynamic_value(reader, DT_SYMTAB), count, sizeof(*raw), &error);
	uint16_t *versions =
		read_array(reader, versions_at, versions_at ? count : 0, sizeof(*versions), &error);
	struct sdc_symbol *symbols = error ? NULL : calloc(count + 1, sizeof(*symbols));

	reader->table->symbols = symbols;
	for (size_t i = 0; symbols && i < count; i++)
		symbols[i] = symbol_of(reader, &raw[i], versions_at ? versions[i] : 0);
	for (size_t t = 0; symbols && t < ARRAY_LEN(reader->relocations); t++) {
		for (size_t i = 0; i < reader->relocation_counts[t]; i++)
			symbols[SDC_ELF_R_SYM(reader->relocations[t][i].r_info)].relocated = true;
	}
	for (size_t i = 0; symbols && i < count; i++) {
		if (symbols[i].binding != STB_LOCAL)
			symbols[reader->table->count++] = symbols[i];
	}
	free(versions);
	free(raw);
	return error || symbols ? error : ENOMEM;
}

static int compare_symbols(const void *a, const void *b)
{
	return strcmp(((const struct sdc_symbol *)a)->name, ((const struct sdc_symbol *)b)->name);
}

/* Drops the strings before the first that a version uses. Linkers put the symbols' names there. */
static int keep_version_names(const struct dynsym_reader *reader)
{
	struct sdc_dynsym *table = reader->table;
	struct sdc_symbol_version *versions = table->versions;
	const char *end = table->strings + reader->strings_size, *first = end;
	char *kept;

	for (size_t i = 0; i < table->version_count; i++) {
		first = versions[i].name ? MIN(first, versions[i].name) : first;
		first = versions[i].file ? MIN(first, versions[i].file) : first;
	}
	kept = malloc((size_t)(end - first) + 1);
	if (!kept)
		return ENOMEM;
	memcpy(kept, first, (size_t)(end - first) + 1);
	for (size_t i = 0; i < table->version_count; i++) {
		versions[i].name = versions[i].name ? kept + (versions[i].name - first) : NULL;
		versions[i].file = versions[i].file ? kept + (versions[i].file - first) : NULL;
	}
	free(table->strings);
	table->strings = kept;
	return 0;
}

static int read_table(struct dynsym_reader *reader, bool with_symbols)
{
	int error = sdc_elf_read_dynamic(&reader->elf);

	reader->strings_size = dynamic_value(reader, DT_STRSZ);
	reader->table->strings = read_array(
		reader, dynamic_value(reader, DT_STRTAB), reader->strings_size, 1, &error);
	error = error ? error : read_defined_versions(reader);
	error = error ? error : read_needed_versions(reader);
	if (!with_symbols)
		return error ? error : keep_version_names(reader);
	error = error ? error : count_symbols(reader);
	error = error ? error : read_relocations(reader);
	return error ? error : read_symbols(reader);
}

static int read_file(int fd, uint64_t size, struct sdc_dynsym *table, bool with_symbols)
{
	struct dynsym_reader reader = { .table = table };
	int error = sdc_elf_open_segments(&reader.elf, fd, size, true);

	*table = (struct sdc_dynsym){ 0 };
	if (!error)
		error = read_table(&reader, with_symbols);
	if (error)
		sdc_dynsym_free(table);
	free(reader.relocations[0]);
	free(reader.relocations[1]);
	sdc_elf_close(&reader.elf);
	return error;
}

int sdc_dynsym_read_unsorted(int fd, uint64_t size, struct sdc_dynsym *table)
{
	return read_file(fd, size, table, true);
}

int sdc_dynsym_read_versions(int fd, uint64_t size, struct sdc_dynsym *table)
{
	return read_file(fd, size, table, false);
}

void sdc_dynsym_sort(struct sdc_dynsym *table)
{
	qsort(table->symbols, table->count, sizeof(*table->symbols), compare_symbols);
}

int sdc_dynsym_read(int fd, struct sdc_dynsym *table)
{
	struct sdc_file_info info;
	int error = sdc_os_open_info(fd, &info);

	*table = (struct sdc_dynsym){ 0 };
	if (!error)
		error = sdc_dynsym_read_unsorted(fd, info.size, table);
	if (error)
		return error;
	sdc_dynsym_sort(table);
	free(table->versions);
	table->versions = NULL;
	table->version_count = 0;
	return 0;
}

int sdc_dynsym_read_path(const char *path, struct sdc_dynsym *table)
{
	struct sdc_file_info unused;
	int fd, error = sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &unused);

	*table = (struct sdc_dynsym){ 0 };
	if (!error)
		error = sdc_dynsym_read(fd, table);
	sdc_os_close(&fd);
	return error;
}

const struct sdc_symbol *sdc_dynsym_find(const struct sdc_dynsym *table, const char *name)
{
	const struct sdc_symbol key = { .name = name }, *found = NULL;

	if (table->count > 0)
		found = bsearch(&key, table->symbols, table->count, sizeof(key), compare_symbols);
	while (found && found > table->symbols && strcmp(found[-1].name, name) == 0)
		found--;
	return found;
}

/* The rules are those of check_match() in glibc's elf/dl-lookup.c. */
static bool satisfies(const struct sdc_symbol *symbol, const struct sdc_symbol *reference)
{
	if (!symbol->defined ||
		(symbol->visibility != STV_DEFAULT && symbol->visibility != STV_PROTECTED))
		return false;
	if (!reference->version)
		return !symbol->hidden_version || symbol->version_index <= FIRST_VERSION;
	return symbol->version ? strcmp(symbol->version, reference->version) == 0
			       : !symbol->hidden_version;
}

const struct sdc_symbol *sdc_dynsym_bind(
	const struct sdc_dynsym *table, const struct sdc_symbol *reference)
{
	for (const struct sdc_symbol *symbol = sdc_dynsym_find(table, reference->name);
		symbol && symbol < table->symbols + table->count &&
		strcmp(symbol->name, reference->name) == 0;
		symbol++) {
		if (satisfies(symbol, reference))
			return symbol;
	}
	return NULL;
}

bool sdc_is_standard_cxx(const char *name)
{
	const char *scope = name + strspn(name, "_ZGVNK");

	return sdc_starts_with(name, "_Z") &&
		(sdc_starts_with(scope, "St") || sdc_starts_with(scope, "9__gnu_cxx"));
}

void sdc_dynsym_free(struct sdc_dynsym *table)
{
	free(table->symbols);
	free(table->strings);
	free(table->versions);
	*table = (struct sdc_dynsym){ 0 };
}

bool sdc_dynsym_has_version(const struct sdc_dynsym *table, const char *name)
{
	bool defines_any = false;

	for (size_t i = 0; i < table->version_count; i++) {
		if (!table->versions[i].name || table->versions[i].file)
			continue;
		if (strcmp(table->versions[i].name, name) == 0)
			return true;
		defines_any = true;
	}
	/* glibc accepts a library that defines no versions, but aborts if it needs none either. */
	return !defines_any && table->version_count > 0;
}
