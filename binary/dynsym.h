/* The dynamic symbols of a library or program, read from its program headers as the loader does. */
#ifndef SDC_BINARY_DYNSYM_H
#define SDC_BINARY_DYNSYM_H

#include <stdbool.h>
#include <stddef.h>

struct sdc_symbol {
	const char *name;
	const char *version; /* or NULL */
	const char
		*version_file; /* for an import with a version, the library that should have it */
	unsigned short version_index;
	unsigned char type, binding, visibility; /* STT_*, STB_*, STV_* */
	bool defined;
	bool hidden_version; /* name@version rather than name@@version */
	bool relocated; /* a relocation names it, so the loader looks it up */
};

/* Start it as { 0 }, and free it in every case. */
struct sdc_dynsym {
	struct sdc_symbol *symbols; /* sorted by name, without the local ones */
	size_t count;
	char *strings;
};

/* Each returns 0 or an errno value, as sdc_dynamic_read() does. On failure @table is empty. */
int sdc_dynsym_read(int fd, struct sdc_dynsym *table);
int sdc_dynsym_read_path(const char *path, struct sdc_dynsym *table);

/* The first symbol called @name, or NULL. Its other versions follow it. */
const struct sdc_symbol *sdc_dynsym_find(const struct sdc_dynsym *table, const char *name);

/* The definition in @table that glibc's loader would bind @reference to, or NULL. */
const struct sdc_symbol *sdc_dynsym_bind(
	const struct sdc_dynsym *table, const struct sdc_symbol *reference);

/* Whether the mangled @name is of the C++ standard library. */
bool sdc_is_standard_cxx(const char *name);

void sdc_dynsym_free(struct sdc_dynsym *table);

#endif
