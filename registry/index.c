#include "registry/index.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/text.h"
#include "registry/rows.h"

/* A row's name is in the group of its kind. These groups hold the names of libraries. */
enum { SONAMES = SDC_ROW_KINDS, ALIASES, FILE_NAMES, LINK_NAMES };

struct name {
	unsigned group;
	const char *text;
	size_t length; /* a link's name is only the start of a file's */
	size_t place; /* among the rows for a row or an alias, and otherwise in the load order */
};

struct sdc_index {
	struct name *names; /* sorted by group, text and place */
	size_t count;
	const struct sidecar_record *first[SDC_ROW_KINDS];
	const struct sidecar_record *next[]; /* for each row, the next of its kind */
};

static int compare_texts(const struct name *a, const struct name *b)
{
	int order = a->group != b->group ? (int)a->group - (int)b->group
					 : memcmp(a->text, b->text, MIN(a->length, b->length));

	return order ? order : (a->length > b->length) - (a->length < b->length);
}

static int compare_names(const void *first, const void *second)
{
	const struct name *a = first, *b = second;
	int order = compare_texts(a, b);

	return order ? order : (a->place > b->place) - (a->place < b->place);
}

static bool add(struct sdc_index *index, struct name name)
{
	struct name *names = sdc_grow(index->names, index->count, sizeof(name));

	if (!names)
		return false;
	index->names = names;
	names[index->count++] = name;
	return true;
}

static struct name whole(unsigned group, const char *text, size_t place)
{
	return (struct name){ group, text, strlen(text), place };
}

/* Of equal names, this gives the one with the first place. */
static const struct name *find(const struct sdc_index *index, unsigned group, const char *text)
{
	const struct name wanted = whole(group, text, 0);
	const size_t count = index ? index->count : 0;
	size_t low = 0, high = count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (compare_texts(&index->names[middle], &wanted) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low < count && compare_texts(&index->names[low], &wanted) == 0 ? &index->names[low]
									      : NULL;
}

bool sdc_index_rows(struct sdc_registry *registry)
{
	struct sdc_index *index = registry->index =
		calloc(1, sizeof(*index) + registry->count * sizeof(struct sidecar_record *));

	for (size_t i = registry->count; index && i-- > 0;) {
		const struct sidecar_record *row = &registry->records[i];

		index->next[i] = index->first[row->kind];
		index->first[row->kind] = row;
		if (!add(index, whole(row->kind, row->name, i)))
			return false;
	}
	if (index && index->count > 0)
		qsort(index->names, index->count, sizeof(struct name), compare_names);
	return index;
}

/* Adds the file's name, and each part of it before a dot, if sdc_name_match() accepts that. */
static bool add_file_names(struct sdc_index *index, const struct sdc_file *library)
{
	const char *file = sdc_base_name(library->name);
	char start[SIDECAR_NAME_SIZE] = "";

	for (size_t length = 1; file[length - 1]; length++) {
		enum sdc_name_match match = SDC_MATCH_NONE;

		start[length - 1] = file[length - 1];
		if (!file[length] || file[length] == '.')
			match = sdc_name_match(library->name, library->soname, start);
		if (match != SDC_MATCH_NONE &&
			!add(index,
				(struct name){ file[length] ? LINK_NAMES : FILE_NAMES, file, length,
					library->order }))
			return false;
	}
	return true;
}

bool sdc_index_libraries(struct sdc_registry *registry)
{
	struct sdc_index *index = registry->index;
	const size_t rows = index->count;

	for (size_t i = 0; i < registry->library_count; i++) {
		const struct sdc_file *library = registry->libraries[i];

		if ((library->soname[0] && !add(index, whole(SONAMES, library->soname, i))) ||
			!add_file_names(index, library))
			return false;
	}
	SDC_EACH_ROW (row, registry, SIDECAR_ROW_ALIAS) {
		const struct sdc_file *file = sdc_registry_file(registry, row->name);
		const size_t place = (size_t)(row - registry->records);

		if (file && file->library && !add(index, whole(ALIASES, sdc_row_alias(row), place)))
			return false;
	}
	qsort(index->names + rows, index->count - rows, sizeof(struct name), compare_names);
	return true;
}

void sdc_index_free(struct sdc_index *index)
{
	if (index)
		free(index->names);
	free(index);
}

const struct sidecar_record *sdc_registry_next(const struct sdc_registry *registry,
	const struct sidecar_record *row, enum sidecar_row kind)
{
	if (!registry->index)
		return NULL;
	return row ? registry->index->next[row - registry->records] : registry->index->first[kind];
}

static const struct sidecar_record *find_row(
	const struct sdc_registry *registry, unsigned group, const char *text)
{
	const struct name *found = find(registry->index, group, text);

	return found ? &registry->records[found->place] : NULL;
}

static const struct sdc_file *find_library(
	const struct sdc_registry *registry, unsigned group, const char *text)
{
	const struct name *found = find(registry->index, group, text);

	return found ? registry->libraries[found->place] : NULL;
}

const struct sidecar_record *sdc_registry_row(
	const struct sdc_registry *registry, enum sidecar_row kind, const char *name)
{
	return find_row(registry, kind, name);
}

const struct sidecar_record *sdc_index_alias(const struct sdc_registry *registry, const char *alias)
{
	return find_row(registry, ALIASES, alias);
}

const struct sdc_file *sdc_registry_soname(const struct sdc_registry *registry, const char *soname)
{
	const struct sdc_file *found = find_library(registry, SONAMES, soname);
	const struct sidecar_record *alias = found ? NULL : sdc_index_alias(registry, soname);

	return alias ? sdc_registry_file(registry, alias->name) : found;
}

const struct sdc_file *sdc_registry_library(const struct sdc_registry *registry, const char *name)
{
	const struct sdc_file *found = sdc_registry_soname(registry, name);

	if (!found)
		found = find_library(registry, FILE_NAMES, name);
	return found ? found : find_library(registry, LINK_NAMES, name);
}
