/* The dynamic linker, as both the host and the probe use it. */
#include "common/linker/linux/linker.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "common/linker/float_state.h"
#include "common/linker/linux/fork_guard.h"

/* The first call gives the message, and the second frees it. */
static void clear_error(void)
{
	while (dlerror())
		continue;
}

/* load_error.c matches the message's words, so it must not be translated. */
static void read_error(struct sdc_load_error *error)
{
	int before = errno;
	locale_t english = newlocale(LC_ALL_MASK, "C", (locale_t)0), host = uselocale(english);
	const char *text = dlerror();
	int cause = before == ENOMEM ? ENOMEM : errno;

	if (error) {
		error->shortage = cause == ENOMEM || cause == EMFILE || cause == ENFILE ? cause : 0;
		snprintf(error->text, sizeof(error->text), "%s", text ? text : "no cause given");
	}
	clear_error();
	uselocale(host);
	if (english)
		freelocale(english);
}

void *sdc_linker_open(const char *path, int flags, struct sdc_load_error *error)
{
	struct sdc_float_state before = sdc_float_state_get();
	struct sdc_loader_call call;
	void *library;

	sdc_loader_enter(&call);
	errno = 0;
	library = dlopen(path, flags);
	if (!library)
		read_error(error);
	sdc_loader_leave(&call);
	sdc_float_state_set(before);
	return library;
}

void *sdc_linker_load_external(const char *path, struct sdc_load_error *error)
{
	return sdc_linker_open(path, RTLD_NOW | RTLD_LOCAL, error);
}

void sdc_linker_close(void *library)
{
	struct sdc_float_state before = sdc_float_state_get();
	struct sdc_loader_call call;

	if (!library)
		return;
	sdc_loader_enter(&call);
	dlclose(library);
	sdc_loader_leave(&call);
	sdc_float_state_set(before);
}

/*
 * The path leads through a descriptor of our own folder of descriptors. Once both are closed it
 * leads nowhere, whereas a debugger would hang on /proc/PID/fd/N if N became a pipe. glibc
 * identifies a library by the text of its path, so that also spells the file's inode number in
 * binary, with "./" for 0 and ".//" for 1.
 */
void *sdc_linker_load_bytes(const void *bytes, size_t size, struct sdc_load_error *error)
{
	char thread[SDC_PATH_MAX], path[512], *end = path;
	struct sdc_file_info info;
	int fd, folder = -1, cause = sdc_os_memory_file("sidecar", bytes, size, false, &fd);
	void *library = NULL;

	if (!cause)
		cause = sdc_os_open_info(fd, &info);
	/* getpid() would be wrong where /proc belongs to another PID namespace. */
	if (!cause)
		cause = sdc_os_read_link("/proc/thread-self", thread);
	if (!cause)
		cause = sdc_os_open_folder("/proc/thread-self/fd", false, &folder);
	*error = (struct sdc_load_error){ cause, "no library can be loaded from memory" };
	if (!cause) {
		end += snprintf(path, 128, "/proc/%.64s/fd/%d/", thread, folder);
		for (uint64_t number = info.id.inode; number; number >>= 1)
			end = stpcpy(end, number & 1 ? ".//" : "./");
		snprintf(end, 16, "%d", fd);
		library = sdc_linker_open(path, RTLD_NOW | RTLD_LOCAL, error);
	}
	sdc_os_close(&folder);
	sdc_os_close(&fd);
	return library;
}

void *sdc_linker_program(void)
{
	void *program = sdc_linker_open(NULL, RTLD_LAZY, NULL);

	sdc_linker_close(program);
	return program;
}

void *sdc_linker_at(const void *address)
{
	void *map = NULL;
	Dl_info info;

	return dladdr1(address, &info, &map, RTLD_DL_LINKMAP) ? map : NULL;
}

void *sdc_linker_open_loaded(const char *name)
{
	return name[0] ? sdc_linker_open(name, RTLD_LAZY | RTLD_NOLOAD, NULL) : NULL;
}

/* In glibc a handle is a link map. */
static const struct link_map *map_of(void *library)
{
	return library;
}

const char *sdc_linker_name(void *library)
{
	return map_of(library)->l_name;
}

char *sdc_linker_copy_name(void *library)
{
	return strdup(sdc_linker_name(library));
}

void sdc_linker_keep(void *library)
{
	sdc_linker_close(sdc_linker_open(
		sdc_linker_name(library), RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE, NULL));
}

static bool find_mapping(const char *list, const void *address, char path[SDC_PATH_MAX])
{
	FILE *maps = fopen(list, "re");
	char line[SDC_PATH_MAX + 128];
	bool found = false;

	if (!maps)
		return false;
	while (!found && fgets(line, sizeof(line), maps)) {
		const char *name = strchr(line, '/');
		char *rest;
		uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, NULL, 16);

		found = name && (uintptr_t)address >= start && (uintptr_t)address < end;
		if (found)
			snprintf(path, SDC_PATH_MAX, "%.*s", (int)strcspn(name, "\n"), name);
	}
	fclose(maps);
	return found;
}

/* qemu-user emulates only the first list, and that is empty once the main thread has exited. */
bool sdc_mapped_file(const void *address, char path[SDC_PATH_MAX])
{
	return find_mapping("/proc/self/maps", address, path) ||
		find_mapping("/proc/thread-self/maps", address, path);
}

/* The linker's own name for it may be relative to a working directory that has changed. */
bool sdc_linker_path(void *library, char path[SDC_PATH_MAX])
{
	return sdc_mapped_file(map_of(library)->l_ld, path);
}

int sdc_linker_each(sdc_visit_fn *visit, void *context)
{
	struct sdc_loader_call call;
	int result;

	sdc_loader_enter(&call);
	result = dl_iterate_phdr(visit, context);
	sdc_loader_leave(&call);
	return result;
}

static int read_additions(struct dl_phdr_info *library, size_t size, void *count)
{
	(void)size;
	*(uint64_t *)count = library->dlpi_adds;
	return 1;
}

uint64_t sdc_linker_additions(void)
{
	uint64_t count = 0;

	sdc_linker_each(read_additions, &count);
	return count;
}

bool sdc_segments_have(const struct dl_phdr_info *library, const void *address)
{
	for (size_t i = 0; i < library->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &library->dlpi_phdr[i];
		uintptr_t offset = (uintptr_t)address - library->dlpi_addr - segment->p_vaddr;

		if (segment->p_type == PT_LOAD && offset < segment->p_memsz)
			return true;
	}
	return false;
}

struct sdc_extent sdc_extent_of(const struct dl_phdr_info *library)
{
	uintptr_t start = UINTPTR_MAX, end = 0;

	for (size_t i = 0; i < library->dlpi_phnum; i++) {
		const Elf64_Phdr *segment = &library->dlpi_phdr[i];

		if (segment->p_type != PT_LOAD)
			continue;
		start = MIN(start, library->dlpi_addr + segment->p_vaddr);
		end = MAX(end, library->dlpi_addr + segment->p_vaddr + segment->p_memsz);
	}
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
	return (struct sdc_extent){ (const char *)start, (const char *)end };
}

static int read_extent(struct dl_phdr_info *loaded, size_t size, void *context)
{
	struct sdc_library *library = context;

	(void)size;
	if (!sdc_segments_have(loaded, map_of(library->handle)->l_ld))
		return 0;
	library->extent = sdc_extent_of(loaded);
	return 1;
}

struct sdc_library sdc_library_of(void *handle)
{
	struct sdc_library library = { .handle = handle };

	sdc_linker_each(read_extent, &library);
	return library;
}

void *sdc_linker_find(void *handle, const char *name, const char *version)
{
	void *address = version ? dlvsym(handle, name, version) : dlsym(handle, name);

	if (!address)
		clear_error();
	return address;
}
