/*
 * The linker looks for every symbol in the host's global scope first: its program, and the
 * libraries that it links to or has loaded with RTLD_GLOBAL. In the host we ask the linker what is
 * there. A tool has the host's map instead.
 */
#include "runtime/plan/host_map.h"

#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

#include "common/linker/linux/alias.h"
#include "registry/system.h"

struct interposition_check {
	struct sdc_link_map *map;
	const struct sdc_package *package;
	void *c_library, *program; /* the second is NULL in a tool */
	struct sdc_linked **host; /* a tool's global scope; or the host's files, once needed */
	size_t host_count;

	/* Most bindings lead to the same library as the one before. */
	void *last_handle;
	struct sdc_linked *last_file, *last_allowed;
};

static int add_loaded_file(struct dl_phdr_info *library, size_t size, void *map)
{
	char path[SDC_PATH_MAX];

	(void)size;
	if (sdc_mapped_file(sdc_extent_of(library).start, path))
		sdc_link_map_add_to_scope(map, sdc_link_map_get_file(map, path));
	return 0;
}

/*
 * Where that name first is in the global scope. A definition without a version satisfies a
 * reference with one, but dlvsym() would pass it over.
 */
static void *look_up(const struct interposition_check *check, const struct sdc_symbol *reference)
{
	void *address = sdc_linker_find(check->program, reference->name, NULL);

	return address || !reference->version
		? address
		: sdc_linker_find(check->program, reference->name, reference->version);
}

/*
 * One symbol that leads to the library, or is missing, shows if it is in the global scope. If other
 * libraries there define them all, it may as well be.
 */
static bool is_global_here(const struct interposition_check *check, const char *name)
{
	void *handle = sdc_alias_resolve(name, NULL);
	struct sdc_dynsym table = { 0 };
	char path[SDC_PATH_MAX];
	bool global = false;

	if (handle && sdc_linker_path(handle, path) && sdc_dynsym_read_path(path, &table) == ENOMEM)
		check->map->status = sdc_fail_memory(check->map->report);
	for (size_t i = 0; i < table.count; i++) {
		const struct sdc_symbol *symbol = &table.symbols[i];
		const void *address;

		if (!symbol->defined || symbol->absolute || symbol->binding == STB_GNU_UNIQUE ||
			symbol->visibility != STV_DEFAULT)
			continue;
		address = look_up(check, symbol);
		global = address;
		if (!address || address == sdc_linker_find(handle, symbol->name, symbol->version))
			break;
	}
	sdc_dynsym_free(&table);
	sdc_linker_close(handle);
	return global;
}

static bool is_global(const struct interposition_check *check, const char *name)
{
	return check->program ? is_global_here(check, name)
			      : sdc_host_map_is_global(check->map->host, name);
}

/* The file of the host's to which the linker would bind @reference, or NULL. */
static struct sdc_linked *find_definer(
	struct interposition_check *check, const struct sdc_symbol *reference, const void *address)
{
	void *handle = address ? sdc_linker_at(address) : NULL;
	char path[SDC_PATH_MAX];

	if (handle && handle != check->last_handle)
		check->last_file = sdc_linker_path(handle, path)
			? sdc_link_map_get_file(check->map, path)
			: NULL;
	check->last_handle = handle;
	/* If the file was replaced after it was loaded, it has no table to confirm that. */
	if (handle && check->last_file &&
		(!check->last_file->path || sdc_dynsym_bind(&check->last_file->symbols, reference)))
		return check->last_file;
	/* An address does not lead to a thread-local's library, or past another version. */
	if (check->program && !check->host) {
		sdc_link_map_start_scope(check->map, NULL);
		sdc_linker_each(add_loaded_file, check->map);
		check->host = check->map->scope;
		check->host_count = check->map->scope_count;
		check->map->scope = NULL;
	}
	for (size_t i = 0; i < check->host_count; i++) {
		if (sdc_dynsym_bind(&check->host[i]->symbols, reference))
			return check->host[i];
	}
	return NULL;
}

/*
 * A process must have one allocator, one standard library and one copy of each C++ type's
 * information, whichever library supplies them.
 */
static bool is_meant_to_be_shared(const struct interposition_check *check, const char *name)
{
	static const char prefixes[][6] = { "_Znw", "_Zna", "_Zdl", "_Zda", "_ZTI", "_ZTS" };

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		if (sdc_starts_with(name, prefixes[i]))
			return true;
	}
	return sdc_is_standard_cxx(name) || sdc_linker_find(check->c_library, name, NULL) ||
		sdc_registry_is_host_symbol(check->map->registry, name);
}

static bool is_strong(const struct sdc_symbol *symbol)
{
	return symbol && symbol->binding == STB_GLOBAL &&
		(symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
			symbol->type == STT_OBJECT || symbol->type == STT_TLS);
}

/* The package's library that defines what @user refers to as @reference; or NULL. */
static const struct sdc_linked *owner_of(
	struct sdc_link_map *map, struct sdc_linked *user, const struct sdc_symbol *reference)
{
	const bool is_plugin = map->registry->libraries[user->index]->plugin;

	if (reference->defined)
		return is_strong(reference) ? user : NULL;
	/* A plugin may use any library of the package, whether or not it links to it. */
	if (!map->scope || map->scope[0] != user) {
		sdc_link_map_start_scope(map, user);
		for (size_t i = 0; is_plugin && i < map->registry->library_count; i++)
			sdc_link_map_add_to_scope(map, map->libraries[i]);
		sdc_link_map_finish_scope(map);
	}
	for (size_t i = 0; i < map->scope_count; i++) {
		if (map->scope[i]->origin == SDC_LINKED_PACKAGE &&
			is_strong(sdc_dynsym_bind(&map->scope[i]->symbols, reference)))
			return map->scope[i];
	}
	return NULL;
}

/* If the host has a library with the SONAME of one of the package's, the loader compares them. */
static bool is_bundled(
	const struct interposition_check *check, const struct sdc_linked *definer, const char *name)
{
	const struct sdc_file *bundled = sdc_registry_library(check->map->registry, name);
	char path[SDC_PATH_MAX];

	if (bundled)
		sdc_package_path(check->package, bundled, path);
	return sdc_registry_soname(check->map->registry, name) ||
		(bundled && definer->path && sdc_files_are_equal(definer->path, path));
}

static void check_binding(struct interposition_check *check, const struct sdc_linked *user,
	const struct sdc_linked *owner, const char *symbol, struct sdc_linked *definer)
{
	const char *name =
		definer->dynamic.soname ? definer->dynamic.soname : sdc_base_name(definer->name);
	struct sdc_link_map *map = check->map;
	struct sdc_linked *base;

	if (sdc_is_base_library(name) && strcmp(name, "libz.so.1") != 0) {
		base = sdc_link_map_get(map, name);
		if (base && base->origin != SDC_LINKED_PACKAGE)
			base->global = base->first = true;
	} else if (!is_bundled(check, definer, name)) {
		map->status = sdc_fail(map->report, SIDECAR_DEPENDENCY_CONFLICT, user->name,
			"would use the %.200s of the host's %.300s in the place of that of %s, "
			"which was tested" SDC_FIX
			"hide or rename one of them, or allow it and its like with a name or "
			"pattern in SIDECAR_HOST_SYMBOL",
			symbol, definer->path ? definer->path : definer->name, owner->name);
	}
	check->last_allowed = definer;
}

/* A program has its own copy of each library variable that it uses, and a relocation to fill it. */
static bool is_copy_of(const struct interposition_check *check, const struct sdc_linked *owner,
	const struct sdc_linked *definer, const struct sdc_symbol *reference)
{
	const struct sdc_symbol *copy = sdc_dynsym_bind(&definer->symbols, reference);

	return copy && copy->type == STT_OBJECT && copy->relocated && definer->dynamic.program &&
		is_global(check, sdc_library_name(check->map->registry->libraries[owner->index]));
}

static void check_symbol(
	struct interposition_check *check, struct sdc_linked *user, const struct sdc_symbol *symbol)
{
	const void *address = check->program ? look_up(check, symbol) : NULL;
	const struct sdc_linked *owner;
	struct sdc_linked *definer;

	if ((check->program ? !address : check->host_count == 0) ||
		is_meant_to_be_shared(check, symbol->name))
		return;
	owner = owner_of(check->map, user, symbol);
	definer = owner ? find_definer(check, symbol, address) : NULL;
	if (definer && definer != check->last_allowed && !is_copy_of(check, owner, definer, symbol))
		check_binding(check, user, owner, symbol->name, definer);
}

void sdc_interposition_check(struct sdc_link_map *map, const struct sdc_package *package)
{
	struct interposition_check check = { map, package,
		.c_library = sdc_linker_open_loaded(LIBC_SO) };
	const size_t count = map->registry->library_count;

	if (map->host) {
		check.host = map->host->scope;
		check.host_count = map->host->scope_count;
	} else {
		check.program = sdc_linker_program();
	}
	if (!check.c_library || (!map->host && !check.program))
		map->status = sdc_fail_memory(map->report);
	for (size_t i = count; map->status == SIDECAR_OK && i < map->count; i++)
		map->libraries[i]->global =
			map->libraries[i]->path && is_global(&check, map->libraries[i]->name);
	for (size_t i = 0; i < count; i++) {
		struct sdc_linked *user = map->libraries[i];

		for (size_t n = 0; map->status == SIDECAR_OK && n < user->symbols.count; n++) {
			const struct sdc_symbol *symbol = &user->symbols.symbols[n];

			if (symbol->relocated &&
				!(symbol->defined &&
					(user->dynamic.symbolic ||
						symbol->visibility != STV_DEFAULT)))
				check_symbol(&check, user, symbol);
		}
	}
	if (!map->host)
		free(check.host);
	sdc_linker_close(check.c_library);
}
