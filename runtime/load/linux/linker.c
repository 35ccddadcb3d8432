/* The dynamic linker, as both the host and the probe use it. */
#include "runtime/load/linux/linker.h"

#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "registry/system.h"
#include "runtime/load/float_state.h"
#include "runtime/load/linux/fork_guard.h"
#include "runtime/load/linux/proc.h"

const char sdc_driver_file[] = SDC_DRIVER_SONAME;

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

static char *encode_number(char *at, uint64_t number)
{
	for (; number; number >>= 1)
		at = stpcpy(at, number & 1 ? ".//" : "./");
	return at;
}

/*
 * glibc identifies a library by the text of its path, and descriptor numbers are reused: opening a
 * second /proc/PID/fd/7 would return the first library. So the path also encodes the file's device
 * and inode numbers in binary, with "./" for 0 and ".//" for 1. A counter would not be unique,
 * because a process can contain several copies of libsidecar.
 */
static struct sdc_descriptor_path path_in(const char *descriptors, int fd)
{
	struct sdc_descriptor_path path;
	struct stat status = { 0 };
	char *at = stpcpy(stpcpy(path.text, descriptors), "/");

	(void)fstat(fd, &status);
	at = encode_number(stpcpy(encode_number(at, status.st_dev), ".///"), status.st_ino);
	snprintf(at, 16, "%d", fd);
	return path;
}

struct sdc_descriptor_path sdc_linker_descriptor_path(int fd)
{
	return path_in(sdc_proc_descriptors(fd).text, fd);
}

void *sdc_linker_reopen(int fd, struct sdc_load_error *error)
{
	return sdc_linker_open(
		path_in(SDC_OWN_DESCRIPTORS, fd).text, RTLD_LAZY | RTLD_NOLOAD, error);
}

void *sdc_linker_load(int fd, const char *path, struct sdc_load_error *error)
{
	void *library = sdc_linker_reopen(fd, NULL);

	if (library)
		return library;
	return sdc_linker_open(
		sdc_os_is_file_at(fd, path) ? path : sdc_linker_descriptor_path(fd).text,
		RTLD_NOW | RTLD_LOCAL, error);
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

bool sdc_loaded_path(const char *name, const void *address, char path[SDC_PATH_MAX])
{
	char target[SDC_PATH_MAX] = "";
	const char *number;

	/* The loader's own name for it may be relative to a working directory that has changed. */
	if (!sdc_mapped_file(address, path))
		return false;
	if (!sdc_starts_with(path, "/memfd:"))
		return true;
	/* A sealed library was loaded by its descriptor's path, or by a link to that. */
	if (!sdc_starts_with(name, "/proc/") && readlink(name, target, sizeof(target) - 1) < 0)
		return false;
	number = sdc_base_name(target[0] ? target : name);
	snprintf(path, SDC_PATH_MAX, "%s", sdc_proc_descriptor((int)strtol(number, NULL, 10)).text);
	return sdc_made_of(number, SDC_DIGITS);
}

bool sdc_linker_path(void *library, char path[SDC_PATH_MAX])
{
	return sdc_loaded_path(sdc_linker_name(library), map_of(library)->l_ld, path);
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

void *sdc_linker_symbol(const struct sdc_library *library, const char *name)
{
	void *address = sdc_linker_find(library->handle, name, NULL);

	return sdc_extent_has(library->extent, address) ? address : NULL;
}
