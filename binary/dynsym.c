/* Reads dynamic symbols, with their versions and relocations. */
#include "binary/dynsym.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "binary/elf.h"
#include "common/file.h"

#define VERSION_HIDDEN 0x8000
#define MAX_VERSIONS 4096
#define FIRST_VERSION 2

struct reader {
	struct sdc_image image;
	struct sdc_dynsym *table;
	size_t strings_size, symbol_count;
	Elf64_Rela *relocations[2];
	size_t relocation_counts[2];
	struct version {
		const char *name, *file;
	} * versions;
};

/* Reads @count items into new memory, with a zero item after them. Free it in every case. */
static void *read_array(
	const struct reader *reader, uint64_t address, uint64_t count, size_t size, int *error)
{
	void *items;

	if (!*error && count > reader->image.size / size)
		*error = EBADMSG;
	items = *error ? NULL : calloc(count + 1, size);
	if (!*error && !items)
		*error = ENOMEM;
	if (!*error && count > 0)
		*error = sdc_image_read(&reader->image, address, items, count * size);
	return items;
}

static uint64_t entry(const struct reader *reader, Elf64_Sxword tag)
{
	return sdc_image_value(&reader->image, tag);
}

static const char *string_at(const struct reader *reader, uint64_t index)
{
	return reader->table->strings + MIN(index, reader->strings_size);
}

/* The GNU hash table does not store the count: it ends with the chain of its highest bucket. */
static int count_by_gnu_hash(struct reader *reader, uint64_t address)
{
	struct {
		uint32_t buckets, first_symbol, bloom_words, bloom_shift;
	} header = { 0 };
	int error = sdc_image_read(&reader->image, address, &header, sizeof(header));
	uint32_t *buckets, hash = 0;
	uint64_t last = 0;

	address += sizeof(header) + header.bloom_words * sizeof(uint64_t);
	buckets = read_array(reader, address, header.buckets, sizeof(*buckets), &error);
	for (size_t i = 0; !error && i < header.buckets; i++)
		last = MAX(last, buckets[i]);
	free(buckets);
	address += header.buckets * sizeof(*buckets);
	for (; !error && last > 0 && !(hash & 1); last++)
		error = sdc_image_read(&reader->image,
			address + (last - header.first_symbol) * sizeof(hash), &hash, sizeof(hash));
	reader->symbol_count = MAX(last, header.first_symbol);
	return error;
}

static int count_symbols(struct reader *reader)
{
	uint32_t header[2] = { 0 };
	int error = 0;

	if (entry(reader, DT_GNU_HASH))
		return count_by_gnu_hash(reader, entry(reader, DT_GNU_HASH));
	if (entry(reader, DT_HASH))
		error = sdc_image_read(
			&reader->image, entry(reader, DT_HASH), header, sizeof(header));
	reader->symbol_count = header[1];
	return error;
}

/* Relative relocations come first and name no symbol. Large libraries have millions. */
static int read_relocations(struct reader *reader)
{
	uint64_t all = entry(reader, DT_RELASZ) / sizeof(Elf64_Rela);
	uint64_t relative = MIN(entry(reader, DT_RELACOUNT), all);
	const uint64_t addresses[] = { entry(reader, DT_RELA) + relative * sizeof(Elf64_Rela),
		entry(reader, DT_JMPREL) };
	int error = 0;

	reader->relocation_counts[0] = all - relative;
	reader->relocation_counts[1] = entry(reader, DT_PLTRELSZ) / sizeof(Elf64_Rela);
	for (size_t t = 0; t < ARRAY_LEN(addresses); t++) {
		reader->relocations[t] = read_array(reader, addresses[t],
			reader->relocation_counts[t], sizeof(Elf64_Rela), &error);
		/* The hash table of a library that exports nothing does not count its imports. */
		for (size_t i = 0; !error && i < reader->relocation_counts[t]; i++)
			reader->symbol_count = MAX(reader->symbol_count,
				ELF64_R_SYM(reader->relocations[t][i].r_info) + 1);
	}
	return error;
}

/* Every version has an index of its own, so one that comes twice is damage, or a loop. */
static int add_version(struct reader *reader, unsigned index, uint32_t name, const char *file)
{
	index &= VERSION_HIDDEN - 1;
	if (index >= MAX_VERSIONS || reader->versions[index].name)
		return EBADMSG;
	reader->versions[index] = (struct version){ string_at(reader, name), file };
	return 0;
}

static int read_defined_versions(struct reader *reader)
{
	int error = 0;

	for (uint64_t at = entry(reader, DT_VERDEF); !error && at;) {
		Elf64_Verdef version = { 0 };
		Elf64_Verdaux name;

		error = sdc_image_read(&reader->image, at, &version, sizeof(version));
		if (!error)
			error = sdc_image_read(
				&reader->image, at + version.vd_aux, &name, sizeof(name));
		if (!error)
			error = add_version(reader, version.vd_ndx, name.vda_name, NULL);
		at = version.vd_next ? at + version.vd_next : 0;
	}
	return error;
}

static int read_needed_versions(struct reader *reader)
{
	int error = 0;

	for (uint64_t at = entry(reader, DT_VERNEED); !error && at;) {
		Elf64_Verneed file = { 0 };

		error = sdc_image_read(&reader->image, at, &file, sizeof(file));
		for (uint64_t next = at + file.vn_aux; !error && next;) {
			Elf64_Vernaux version = { 0 };

			error = sdc_image_read(&reader->image, next, &version, sizeof(version));
			if (!error)
				error = add_version(reader, version.vna_other, version.vna_name,
					string_at(reader, file.vn_file));
			next = version.vna_next ? next + version.vna_next : 0;
		}
		at = file.vn_next ? at + file.vn_next : 0;
	}
	return error;
}

static struct sdc_symbol symbol_of(
	const struct reader *reader, const Elf64_Sym *raw, unsigned version)
{
	unsigned short index = (unsigned short)(version & (VERSION_HIDDEN - 1));
	struct sdc_symbol symbol = {
		.name = string_at(reader, raw->st_name),
		.version_index = index,
		.type = ELF64_ST_TYPE(raw->st_info),
		.binding = ELF64_ST_BIND(raw->st_info),
		.visibility = ELF64_ST_VISIBILITY(raw->st_other),
		.defined = raw->st_shndx != SHN_UNDEF,
		.hidden_version = version & VERSION_HIDDEN,
	};

	if (index >= FIRST_VERSION && index < MAX_VERSIONS) {
		symbol.version = reader->versions[index].name;
		symbol.version_file = reader->versions[index].file;
	}
	return symbol;
}

static int read_symbols(struct reader *reader)
{
	size_t count = reader->symbol_count;
	uint64_t versions_at = entry(reader, DT_VERSYM);
	int error = 0;
	Elf64_Sym *raw = read_array(reader, entry(reader, DT_SYMTAB), count, sizeof(*raw), &error);
	Elf64_Versym *versions =
		read_array(reader, versions_at, versions_at ? count : 0, sizeof(*versions), &error);
	struct sdc_symbol *symbols = error ? NULL : calloc(count + 1, sizeof(*symbols));

	reader->table->symbols = symbols;
	for (size_t i = 0; symbols && i < count; i++)
		symbols[i] = symbol_of(reader, &raw[i], versions_at ? versions[i] : 0);
	for (size_t t = 0; symbols && t < ARRAY_LEN(reader->relocations); t++) {
		for (size_t i = 0; i < reader->relocation_counts[t]; i++)
			symbols[ELF64_R_SYM(reader->relocations[t][i].r_info)].relocated = true;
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

static int read_table(struct reader *reader)
{
	int error = sdc_image_read_segments(&reader->image);

	error = error ? error : sdc_image_read_entries(&reader->image);
	reader->strings_size = entry(reader, DT_STRSZ);
	reader->table->strings =
		read_array(reader, entry(reader, DT_STRTAB), reader->strings_size, 1, &error);
	error = error ? error : count_symbols(reader);
	error = error ? error : read_relocations(reader);
	error = error ? error : read_defined_versions(reader);
	error = error ? error : read_needed_versions(reader);
	return error ? error : read_symbols(reader);
}

int sdc_dynsym_read(int fd, struct sdc_dynsym *table)
{
	struct reader reader = { .image = { .fd = fd, .programs = true }, .table = table };
	struct stat status;
	int error;

	*table = (struct sdc_dynsym){ 0 };
	if (fstat(fd, &status) != 0)
		return errno;
	reader.image.size = (uint64_t)status.st_size;
	reader.versions = calloc(MAX_VERSIONS, sizeof(*reader.versions));
	error = reader.versions ? read_table(&reader) : ENOMEM;
	if (error)
		sdc_dynsym_free(table);
	else
		qsort(table->symbols, table->count, sizeof(*table->symbols), compare_symbols);
	free(reader.versions);
	free(reader.relocations[0]);
	free(reader.relocations[1]);
	sdc_image_free(&reader.image);
	return error;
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
	*table = (struct sdc_dynsym){ 0 };
}
