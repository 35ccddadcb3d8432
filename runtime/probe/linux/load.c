/* Loads the package's libraries, and those that they need from outside it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "runtime/load/linux/alias.h"
#include "runtime/load/linux/proc.h"
#include "runtime/probe/probe.h"

static struct kept {
	uint64_t index;
	int fd;
	void *handle;
	char name[SIDECAR_NAME_SIZE];
} * kept;
static size_t kept_count;

struct libraries {
	struct sdc_library *items;
	size_t count;
};

static struct libraries externals, searched;

static void add(struct libraries *libraries, void *handle, struct sdc_message *answer)
{
	struct sdc_library *items = sdc_grow(libraries->items, libraries->count, sizeof(*items));

	if (!items) {
		sdc_refuse_memory(answer);
		return;
	}
	libraries->items = items;
	items[libraries->count++] = sdc_library_of(handle);
}

static void answer_load_error(const struct sdc_load_error *error, struct sdc_message *answer)
{
	answer->flag = true;
	answer->number = (uint64_t)error->shortage;
	memcpy(answer->text, error->text, sizeof(answer->text));
}

void sdc_load_keep(const struct sdc_message *request, struct sdc_message *answer)
{
	struct kept *grown = sdc_grow(kept, kept_count, sizeof(*kept));
	int fd = sdc_probe_attached_fd;

	if (!grown) {
		sdc_refuse_memory(answer);
		return;
	}
	kept = grown;
	if (fd < 0 || sdc_os_move_high(&fd) != 0) {
		sdc_refuse(answer, SIDECAR_LIMIT_EXCEEDED,
			"the probe has too many open files" SDC_FIX "raise `ulimit -n`");
		return;
	}
	kept[kept_count] = (struct kept){ request->index, fd, NULL, "" };
	memcpy(kept[kept_count++].name, request->name, sizeof(kept->name));
	snprintf(answer->text, sizeof(answer->text), "%s", sdc_proc_descriptor(fd).text);
}

/* The host refers only to files that it has sent, so the search always succeeds. */
static struct kept *file_of(const struct sdc_message *request)
{
	struct kept *file = kept;

	while (file->index != request->index)
		file++;
	return file;
}

bool sdc_load_is_kept(const char *path)
{
	for (size_t i = 0; i < kept_count; i++) {
		if (sdc_os_is_file_at(kept[i].fd, path))
			return true;
	}
	return false;
}

static void add_alias(const char *name, void *library, struct sdc_message *answer)
{
	struct sdc_load_error error;
	int fd;

	if (!sdc_alias_load(name, library, &fd, &error))
		answer_load_error(&error, answer);
}

void sdc_load_external(const struct sdc_message *request, struct sdc_message *answer)
{
	const char *path = request->text[0] ? request->text : request->name;
	void *handle = sdc_alias_resolve(request->name, NULL);
	struct sdc_load_error error;

	/* As in the host, a library that is loaded already keeps its name. */
	handle = sdc_linker_open(handle ? sdc_linker_name(handle) : path,
		RTLD_LAZY | (request->flag ? RTLD_GLOBAL : RTLD_LOCAL), &error);
	if (!handle) {
		answer_load_error(&error, answer);
		return;
	}
	if (!sdc_linker_path(handle, answer->text))
		answer->text[0] = '\0';
	if (!sdc_linker_open_loaded(request->name))
		add_alias(request->name, handle, answer);
	add(&externals, handle, answer);
}

static void refuse_other_copy(void *other, struct sdc_message *answer)
{
	char path[SDC_PATH_MAX] = "another copy";

	sdc_linker_path(other, path);
	sdc_refuse(answer, SIDECAR_DEPENDENCY_CONFLICT,
		"%.400s was loaded first and would be used in its place" SDC_FIX
		"remove it from LD_PRELOAD, or do not bundle a library that the host's libraries "
		"need",
		path);
}

/*
 * If the request's flag is set, the host is unknown. It may link to the external libraries, which
 * would let the package use their symbols without linking to them, so that is tried too.
 */
void sdc_load_library(const struct sdc_message *request, struct sdc_message *answer)
{
	struct kept *file = file_of(request);
	void *named = sdc_alias_resolve(request->name, NULL);
	struct sdc_load_error error;

	if (named && named != sdc_linker_reopen(file->fd, NULL)) {
		refuse_other_copy(named, answer);
		return;
	}
	file->handle = sdc_linker_load(file->fd, request->text, &error);
	if (!file->handle && request->flag && strstr(error.text, "undefined symbol")) {
		for (size_t i = 0; i < externals.count; i++)
			sdc_linker_open(sdc_linker_name(externals.items[i].handle),
				RTLD_LAZY | RTLD_GLOBAL, NULL);
		file->handle = sdc_linker_load(file->fd, request->text, &error);
	}
	if (!file->handle)
		answer_load_error(&error, answer);
	else
		sdc_python_add_library(file->name, sdc_linker_name(file->handle), answer);
}

void sdc_load_alias(const struct sdc_message *request, struct sdc_message *answer)
{
	void *library = file_of(request)->handle, *named = sdc_alias_resolve(request->name, NULL);

	if (!named)
		add_alias(request->name, library, answer);
	else if (named != library && request->flag)
		refuse_other_copy(named, answer);
}

void sdc_load_search(const struct sdc_message *request, struct sdc_message *answer)
{
	add(&searched, file_of(request)->handle, answer);
}

void *sdc_load_symbol(const char *name)
{
	void *address = NULL;

	for (size_t i = 0; !address && i < searched.count; i++)
		address = sdc_linker_symbol(&searched.items[i], name);
	return address;
}
