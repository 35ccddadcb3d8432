/* The process lock guards the list, and is never held during a call to the dynamic linker. */
#include "runtime/load/linux/instance.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"
#include "runtime/load/linux/fork_guard.h"
#include "runtime/load/linux/linker.h"

static struct sdc_instance *instances;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool sanitized;

struct sdc_digest sdc_files_digest(const struct sdc_registry *registry)
{
	struct sdc_sha256 hash;

	sdc_sha256_start(&hash);
	for (size_t i = 0; i < registry->file_count; i++) {
		const struct sdc_file *file = &registry->files[i];

		sdc_sha256_add(&hash, file->name, strlen(file->name) + 1);
		sdc_sha256_add(&hash, &file->hashes.sha256, sizeof(file->hashes.sha256));
	}
	return sdc_sha256_end(&hash);
}

static void in_child_of_fork(void)
{
	for (const struct sdc_instance *instance = instances; instance; instance = instance->next)
		sdc_folder_share_with_fork(instance->folder);
}

static void watch_forks(void)
{
	pthread_atfork(NULL, NULL, in_child_of_fork);
}

__attribute__((constructor)) static void start(void)
{
	sanitized = sdc_linker_find(RTLD_DEFAULT, "__sanitizer_print_stack_trace", NULL);
	pthread_once(&once, watch_forks);
}

/*
 * Removes the folders at exit, since few hosts call sidecar_close(). Under a sanitizer they stay,
 * because it reads the libraries later to symbolize its report.
 */
__attribute__((destructor)) static void remove_folders(void)
{
	if (sanitized)
		return;
	sdc_process_lock();
	for (const struct sdc_instance *instance = instances; instance; instance = instance->next)
		sdc_private_folder_release(&instance->folder->root);
	sdc_process_unlock();
}

static void share_sealed_copy(const struct sdc_instance_entry *entry)
{
	for (const struct sdc_instance *other = instances; other; other = other->next) {
		for (size_t i = 0; i < other->count && other->entries[i].is_library; i++) {
			const struct sdc_instance_entry *known = &other->entries[i];

			if (known->has_bytes && sdc_digest_equal(&known->verity, &entry->verity) &&
				sdc_os_is_sealed(known->fd)) {
				dup3(known->fd, entry->fd, O_CLOEXEC);
				return;
			}
		}
	}
}

struct sdc_instance *sdc_instance_open(
	const struct sdc_registry *registry, struct sdc_folder *folder, size_t most_aliases)
{
	const size_t libraries = registry->library_count, count = libraries + most_aliases;
	struct sdc_instance *instance =
		calloc(1, sizeof(*instance) + count * sizeof(struct sdc_instance_entry));

	if (!instance)
		return NULL;
	instance->open = true;
	instance->folder = folder;
	instance->files = sdc_files_digest(registry);
	instance->count = count;
	for (size_t i = libraries; i < count; i++)
		instance->entries[i].fd = -1;
	pthread_once(&once, watch_forks);
	sdc_process_lock();
	for (size_t i = 0; i < libraries; i++) {
		const struct sdc_file *library = registry->libraries[i];
		struct sdc_instance_entry *entry = &instance->entries[i];

		*entry = (struct sdc_instance_entry){ folder->fds[library - registry->files],
			.is_library = true, .has_bytes = true, .verity = library->hashes.verity };
		if (sdc_os_is_sealed(entry->fd))
			share_sealed_copy(entry);
	}
	instance->next = instances;
	instances = instance;
	sdc_process_unlock();
	return instance;
}

static void destroy(struct sdc_instance *instance)
{
	for (size_t i = 0; i < instance->count; i++) {
		if (!instance->entries[i].is_library)
			sdc_os_close(&instance->entries[i].fd);
		free(instance->entries[i].name);
	}
	sdc_folder_free(instance->folder);
	free(instance);
}

struct sdc_instance *sdc_instance_next(struct sdc_instance *previous)
{
	struct sdc_instance *next, **link = &instances;
	bool last;

	sdc_process_lock();
	next = previous ? previous->next : instances;
	while (next && next->unloaded)
		next = next->next;
	if (next)
		next->references++;
	last = previous && --previous->references == 0 && previous->unloaded;
	while (last && *link != previous)
		link = &(*link)->next;
	if (last)
		*link = previous->next;
	sdc_process_unlock();
	if (last)
		destroy(previous);
	return next;
}

int sdc_instance_entry_duplicate(const struct sdc_instance_entry *entry, int *fd)
{
	int error = 0;

	*fd = -1;
	sdc_process_lock();
	if (entry->has_bytes)
		error = sdc_os_duplicate(entry->fd, fd);
	sdc_process_unlock();
	return error;
}

static int has_name(struct dl_phdr_info *library, size_t size, void *name)
{
	(void)size;
	return strcmp(library->dlpi_name, name) == 0;
}

static bool is_loaded(const struct sdc_instance_entry *entry)
{
	return entry->name && sdc_linker_each(has_name, entry->name);
}

/* Frees a library's memory. The descriptor's number stays in use, since the folder links to it. */
static void free_bytes(struct sdc_instance_entry *entry)
{
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	sdc_process_lock();
	if (nothing >= 0 && entry->has_bytes)
		entry->has_bytes = dup3(nothing, entry->fd, O_CLOEXEC) < 0;
	sdc_process_unlock();
	sdc_os_close(&nothing);
}

/*
 * Frees a closed package once none of its libraries is loaded. A library that stays may still open
 * the files beside it, so those are kept too, unless it is only a thread pool.
 */
static void free_if_unloaded(struct sdc_instance *instance)
{
	bool in_use = false, needs_siblings = false, open;

	sdc_process_lock();
	open = instance->open;
	sdc_process_unlock();
	if (open)
		return;
	for (size_t i = 0; i < instance->count; i++) {
		const struct sdc_instance_entry *entry = &instance->entries[i];
		bool loaded = is_loaded(entry);

		in_use = in_use || loaded;
		needs_siblings |= loaded && entry->is_library && !entry->needs_no_siblings;
	}
	for (size_t i = 0; in_use && !needs_siblings && i < instance->count; i++) {
		if (instance->entries[i].is_library && !instance->entries[i].needs_no_siblings)
			free_bytes(&instance->entries[i]);
	}
	sdc_process_lock();
	instance->unloaded |= !in_use;
	sdc_process_unlock();
}

void sdc_instance_close(struct sdc_instance *instance)
{
	if (!instance)
		return;
	sdc_process_lock();
	instance->open = false;
	sdc_process_unlock();
	for (struct sdc_instance *each = NULL; (each = sdc_instance_next(each));)
		free_if_unloaded(each);
}
