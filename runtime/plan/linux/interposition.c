/* Follows each call to a function of the package as the dynamic linker would bind it. */
#include "runtime/plan/linux/interposition.h"

#include <gnu/lib-names.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "registry/system.h"
#include "runtime/plan/linux/host_scope.h"

struct interposition_check {
	const struct sdc_copies *copies;
	struct sdc_load_plan *plan;
	struct sdc_report *report;
	struct sdc_host_scope scope;
	struct sdc_dynsym *tables; /* one for each library */
	void *c_library;
};

/*
 * A process must have one allocator, one standard library and one copy of each C++ type's
 * information, whichever library supplies them.
 */
static bool is_meant_to_be_shared(const struct interposition_check *check, const char *name)
{
	static const char *const prefixes[] = { "_Znw", "_Zna", "_Zdl", "_Zda", "_ZTI", "_ZTS" };

	for (size_t i = 0; i < ARRAY_LEN(prefixes); i++) {
		if (sdc_starts_with(name, prefixes[i]))
			return true;
	}
	return sdc_is_standard_cxx(name) || sdc_linker_find(check->c_library, name, NULL) ||
		sdc_registry_is_host_symbol(check->copies->registry, name);
}

static bool is_strong(const struct sdc_symbol *symbol)
{
	return symbol && symbol->binding == STB_GLOBAL &&
		(symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
			symbol->type == STT_OBJECT);
}

/* The package's library that defines what @user refers to as @reference; or NULL. */
static const struct sdc_file *owner_of(const struct interposition_check *check,
	const struct sdc_file *user, const struct sdc_symbol *reference)
{
	const struct sdc_registry *registry = check->copies->registry;

	if (reference->defined)
		return is_strong(reference) ? user : NULL;
	for (size_t i = 0; i < registry->library_count; i++) {
		if (is_strong(sdc_dynsym_bind(&check->tables[i], reference)))
			return registry->libraries[i];
	}
	return NULL;
}

/* If the host has its own copy of a bundled library, conflicts.c compares their bytes instead. */
static bool is_copy_of_bundled(const struct interposition_check *check,
	const struct sdc_scope_member *member, const char *soname)
{
	const struct sdc_copies *copies = check->copies;

	for (size_t i = 0; copies->loaded && i < copies->registry->library_count; i++) {
		if (copies->loaded[i] &&
			strcmp(sdc_linker_name(copies->loaded[i]), member->name) == 0)
			return true;
	}
	return sdc_registry_soname(copies->registry, soname);
}

static enum sidecar_status check_binding(struct interposition_check *check,
	const struct sdc_file *user, const struct sdc_file *owner, const char *name,
	const struct sdc_scope_member *member)
{
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_dynamic dynamic;
	const char *soname;

	sdc_dynamic_read_path(member->path, &dynamic);
	soname = dynamic.soname ? dynamic.soname : sdc_base_name(member->name);
	if (sdc_is_base_library(soname) && strcmp(soname, "libz.so.1") != 0) {
		if (check->plan &&
			!sdc_load_plan_add_global(check->plan, user, soname, member->path))
			status = sdc_fail_memory(check->report);
	} else if (!is_copy_of_bundled(check, member, soname)) {
		status = sdc_fail(check->report, SIDECAR_DEPENDENCY_CONFLICT, user->name,
			"would use the %.200s of the host's %.300s in the place of that of %s, "
			"which was tested" SDC_FIX
			"hide or rename one of them, or allow it and its like with a name or "
			"pattern in SIDECAR_HOST_SYMBOL",
			name, member->path, owner->name);
	}
	sdc_dynamic_free(&dynamic);
	return status;
}

static enum sidecar_status check_library(
	struct interposition_check *check, const struct sdc_file *user)
{
	const struct sdc_dynsym *table = &check->tables[user->order];
	struct sdc_dynamic dynamic;
	enum sidecar_status status = SIDECAR_OK;

	if (sdc_dynamic_read(check->copies->libraries[user->order], user->size, &dynamic) == ENOMEM)
		status = sdc_fail_memory(check->report);
	for (size_t i = 0; status == SIDECAR_OK && i < table->count; i++) {
		const struct sdc_symbol *symbol = &table->symbols[i];
		const struct sdc_scope_member *member;
		const struct sdc_file *owner;

		if (!symbol->relocated ||
			(symbol->defined &&
				(dynamic.symbolic || symbol->visibility != STV_DEFAULT)))
			continue;
		owner = owner_of(check, user, symbol);
		if (!owner || !sdc_host_scope_may_bind(&check->scope, symbol) ||
			is_meant_to_be_shared(check, symbol->name))
			continue;
		/*
		 * A program has its own copy of each library variable that it uses (a copy
		 * relocation).
		 */
		if (symbol->type == STT_OBJECT &&
			sdc_host_scope_has(&check->scope, sdc_library_name(owner)))
			continue;
		member = sdc_host_scope_bind(&check->scope, symbol);
		if (member && !check->scope.out_of_memory)
			status = check_binding(check, user, owner, symbol->name, member);
	}
	sdc_dynamic_free(&dynamic);
	return status;
}

static enum sidecar_status check_libraries(struct interposition_check *check)
{
	const struct sdc_registry *registry = check->copies->registry;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; i < registry->library_count; i++) {
		int error = sdc_dynsym_read(check->copies->libraries[i], &check->tables[i]);

		/* Loading a damaged library will say what is wrong with it. */
		if (error && error != EBADMSG)
			return sdc_fail_errno(check->report, error, registry->libraries[i]->name,
				"read its symbols");
	}
	for (size_t i = 0; status == SIDECAR_OK && i < registry->library_count; i++)
		status = check_library(check, registry->libraries[i]);
	return status;
}

enum sidecar_status sdc_interposition_check(const struct sdc_copies *copies,
	const struct sdc_search_places *places, struct sdc_load_plan *plan,
	struct sdc_report *report)
{
	const size_t count = copies->registry->library_count;
	struct interposition_check check = { copies, plan, report,
		.tables = calloc(count + 1, sizeof(struct sdc_dynsym)) };
	enum sidecar_status status = SIDECAR_OK;

	if (!check.tables)
		return sdc_fail_memory(report);
	check.c_library = sdc_linker_open_loaded(LIBC_SO);
	sdc_host_scope_read(&check.scope, places);
	for (size_t i = 0; plan && i < plan->count; i++) {
		struct sdc_load_step *step = &plan->steps[i];

		step->global = step->kind == SDC_LOAD_EXTERNAL &&
			sdc_host_scope_has(&check.scope, step->name);
	}
	if (check.scope.count > 0 && check.c_library)
		status = check_libraries(&check);
	if (status == SIDECAR_OK && (check.scope.out_of_memory || !check.c_library))
		status = sdc_fail_memory(report);
	for (size_t i = 0; i < count; i++)
		sdc_dynsym_free(&check.tables[i]);
	free(check.tables);
	sdc_host_scope_free(&check.scope);
	sdc_linker_close(check.c_library);
	return status;
}
