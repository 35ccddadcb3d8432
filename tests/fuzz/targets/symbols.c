/* What is read of a shared library: its symbols and versions, dynamic table, notes and strings. */
#include "binary/tools/symbols.h"

#include <string.h>

#include "binary/dynamic.h"
#include "binary/dynsym.h"
#include "binary/tools/load_traits.h"
#include "binary/tools/rodata.h"
#include "tests/fuzz/fuzz.h"

/* The file is in memory and small, so any other error would wrongly blame the machine. */
static bool is_read(int error)
{
	REQUIRE(error == 0 || error == ENOEXEC || error == EBADMSG);
	return error == 0;
}

static void require_searchable(const struct sdc_dynsym *table)
{
	for (size_t i = 0; i < table->count; i++) {
		const struct sdc_symbol *symbol = &table->symbols[i];
		const struct sdc_symbol *first = sdc_dynsym_find(table, symbol->name);
		const struct sdc_symbol *bound = sdc_dynsym_bind(table, symbol);

		REQUIRE(first && first <= symbol);
		REQUIRE(!bound || (bound->defined && strcmp(bound->name, symbol->name) == 0));
		REQUIRE(!symbol->version_file || symbol->version);
	}
}

/* What the tools call exported, the loader must find. */
static void require_bound(const struct sdc_names *names, const struct sdc_dynsym *table)
{
	for (size_t i = 0; i < names->count; i++) {
		REQUIRE(sdc_names_have(names, names->names[i]));
		REQUIRE(sdc_dynsym_bind(table, &(struct sdc_symbol){ .name = names->names[i] }));
	}
}

static bool read_symbols(int fd)
{
	struct sdc_symbols symbols = { 0 };
	struct sdc_dynsym table;
	bool readable = is_read(sdc_dynsym_read(fd, &table));

	REQUIRE(readable || table.count == 0);
	require_searchable(&table);
	REQUIRE(sdc_symbols_read(fd, &symbols) == 0 && (readable || !symbols.readable));
	require_bound(&symbols.functions, &table);
	require_bound(&symbols.objects, &table);
	for (size_t i = 0; i < symbols.import_count; i++)
		sdc_version_number(symbols.imports[i].version, "GLIBC");
	readable = symbols.readable;
	sdc_symbols_free(&symbols);
	sdc_dynsym_free(&table);
	return readable;
}

static bool require_match(void *prefix, const char text[SDC_RODATA_MATCH_SIZE])
{
	REQUIRE(memchr(text, '\0', SDC_RODATA_MATCH_SIZE) && sdc_starts_with(text, prefix));
	return true;
}

enum sidecar_status fuzz(const uint8_t *data, size_t size, struct sdc_report *report)
{
	int fd = fuzz_file(data, size)->fd;
	struct sdc_dynamic dynamic = { 0 };
	struct sdc_load_traits traits;
	bool readable = read_symbols(fd);
	char prefix[] = "/";
	uint64_t id;

	readable &= is_read(sdc_dynamic_read_any(fd, size, &dynamic));
	readable &= is_read(sdc_load_traits_read(fd, size, &traits));
	is_read(sdc_dynamic_build_id(fd, size, &id));
	REQUIRE(sdc_rodata_search(fd, size, prefix, require_match, prefix) == 0);
	sdc_dynamic_free(&dynamic);
	return readable ? SIDECAR_OK : sdc_fail(report, SIDECAR_UNREADABLE_INPUT, NULL, "damaged");
}
