/* Lists the host's global scope, and reads its members' symbols when they are first needed. */
#include "runtime/plan/linux/host_scope.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "registry/system.h"
#include "runtime/load/linux/alias.h"

/* glibc does not tell whether a library is global, so this many of its symbols are looked up. */
#define MAX_SAMPLES 64
#define MAX_MEMBERS 512

static struct sdc_scope_member *add(struct sdc_host_scope *scope, const char *name)
{
	struct sdc_scope_member *members = sdc_grow(scope->members, scope->count, sizeof(*members));
	char *copy = members ? strdup(name) : NULL;

	if (members)
		scope->members = members;
	scope->out_of_memory |= !copy;
	if (!copy)
		return NULL;
	members[scope->count] = (struct sdc_scope_member){ .name = copy };
	return &members[scope->count++];
}

static int add_loaded(struct dl_phdr_info *library, size_t size, void *scope)
{
	struct sdc_scope_member *member = add(scope, library->dlpi_name);

	(void)size;
	if (member)
		member->extent = sdc_extent_of(library);
	return !member;
}

static void read_symbols(
	struct sdc_host_scope *scope, struct sdc_scope_member *member, const char *path)
{
	member->path = strdup(path);
	scope->out_of_memory |=
		!member->path || sdc_dynsym_read_path(path, &member->symbols) == ENOMEM;
}

static struct sdc_scope_member *find_member(const struct sdc_host_scope *scope, const char *name)
{
	for (size_t i = 0; i < scope->count; i++) {
		if (strcmp(scope->members[i].name, name) == 0)
			return &scope->members[i];
	}
	return NULL;
}

static void add_file(struct sdc_host_scope *scope, const struct sdc_search_places *places,
	const struct sdc_requester *parent, const char *name, const char *given)
{
	char path[SDC_PATH_MAX], origin[SDC_PATH_MAX], found[SDC_PATH_MAX];
	struct sdc_dynamic dynamic = { 0 };
	const struct sdc_requester requester = { parent, &dynamic, origin, false };
	struct sdc_scope_member *member = NULL;

	if (realpath(given, path) && sdc_dynamic_read_path(path, &dynamic) == 0 &&
		scope->count < MAX_MEMBERS) {
		name = dynamic.soname ? dynamic.soname : name;
		member = find_member(scope, name) ? NULL : add(scope, name);
	}
	if (member) {
		member->global = true;
		read_symbols(scope, member, path);
		sdc_parent_path(origin, path);
	}
	for (size_t i = 0; member && i < dynamic.need_count; i++) {
		const char *need = dynamic.needs[i];

		if (!sdc_is_c_library(need) && sdc_search(places, &requester, need, found))
			add_file(scope, places, &requester, need, found);
	}
	sdc_dynamic_free(&dynamic);
}

void sdc_host_scope_read(struct sdc_host_scope *scope, const struct sdc_search_places *places)
{
	if (places->registry_address) {
		scope->program = sdc_linker_program();
		sdc_linker_each(add_loaded, scope);
		return;
	}
	if (places->host)
		add_file(scope, places, NULL, sdc_base_name(places->host), places->host);
	for (size_t i = 0; i < places->provided_count; i++)
		add_file(scope, places, NULL, sdc_base_name(places->provided[i]),
			places->provided[i]);
}

static bool resolves_to(const struct sdc_host_scope *scope, const struct sdc_scope_member *member,
	const struct sdc_symbol *symbol)
{
	return sdc_extent_has(
		member->extent, sdc_linker_find(scope->program, symbol->name, symbol->version));
}

/*
 * Reads a member's symbols, and finds out whether it is global. The samples are spread over the
 * table, because neighbouring symbols tend to be overridden together.
 */
static void read_member(struct sdc_host_scope *scope, struct sdc_scope_member *member)
{
	const struct sdc_dynsym *table = &member->symbols;
	char path[SDC_PATH_MAX];
	size_t stride;

	if (member->path)
		return;
	read_symbols(scope, member,
		sdc_loaded_path(member->name, member->extent.start, path) ? path : "");
	stride = table->count / MAX_SAMPLES + 1;
	for (size_t i = 0, next = 0; !member->global && i < table->count; i++) {
		if (i < next || !table->symbols[i].defined || table->symbols[i].type == STT_TLS)
			continue;
		member->global = resolves_to(scope, member, &table->symbols[i]);
		next = i + stride;
	}
}

bool sdc_host_scope_may_bind(const struct sdc_host_scope *scope, const struct sdc_symbol *reference)
{
	if (!scope->program)
		return scope->count > 0;
	return sdc_linker_find(scope->program, reference->name, NULL) ||
		(reference->version &&
			sdc_linker_find(scope->program, reference->name, reference->version));
}

/* If the file was replaced after it was loaded, it has no table, so ask the linker instead. */
static bool defines(const struct sdc_host_scope *scope, const struct sdc_scope_member *member,
	const struct sdc_symbol *reference)
{
	const struct sdc_symbol unversioned = { .name = reference->name };
	const struct sdc_symbol *definition = sdc_dynsym_bind(&member->symbols, reference);

	if (scope->program && member->symbols.count == 0)
		return resolves_to(scope, member, &unversioned) ||
			resolves_to(scope, member, reference);
	return definition && (member->global || resolves_to(scope, member, definition));
}

const struct sdc_scope_member *sdc_host_scope_bind(
	struct sdc_host_scope *scope, const struct sdc_symbol *reference)
{
	for (size_t i = 0; i < scope->count; i++) {
		read_member(scope, &scope->members[i]);
		if (defines(scope, &scope->members[i], reference))
			return &scope->members[i];
	}
	return NULL;
}

bool sdc_host_scope_has(struct sdc_host_scope *scope, const char *name)
{
	void *loaded = scope->program ? sdc_alias_resolve(name, NULL) : NULL;
	struct sdc_scope_member *member = NULL;

	if (loaded || !scope->program)
		member = find_member(scope, loaded ? sdc_linker_name(loaded) : name);
	if (member)
		read_member(scope, member);
	sdc_linker_close(loaded);
	return member && member->global;
}

void sdc_host_scope_free(struct sdc_host_scope *scope)
{
	for (size_t i = 0; i < scope->count; i++) {
		free(scope->members[i].name);
		free(scope->members[i].path);
		sdc_dynsym_free(&scope->members[i].symbols);
	}
	free(scope->members);
	*scope = (struct sdc_host_scope){ 0 };
}
