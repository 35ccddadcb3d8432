/* A name that a library builds at run time is not detected. */
#include "runtime/load/linux/lookups.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "binary/dynsym.h"

static bool imports(int fd, const char *function)
{
	struct sdc_dynsym table;
	bool found = sdc_dynsym_read(fd, &table) != 0 || sdc_dynsym_find(&table, function);

	sdc_dynsym_free(&table);
	return found;
}

/* With @alone, a match after a slash does not count. */
static bool contains(int fd, const char *text, size_t length, bool alone)
{
	struct stat status = { 0 };
	const char *bytes = fstat(fd, &status) == 0
		? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
		: MAP_FAILED;
	const char *at = bytes;

	if (bytes == MAP_FAILED)
		return true;
	do
		at = memmem(at + 1, (size_t)(bytes + status.st_size - at - 1), text, length);
	while (at && alone && at[-1] == '/');
	munmap((void *)bytes, (size_t)status.st_size);
	return at;
}

bool sdc_may_use_own_folder(int fd)
{
	return imports(fd, "dladdr") || imports(fd, "dladdr1") || imports(fd, "dlinfo") ||
		(imports(fd, "dlopen") && contains(fd, "$ORIGIN/", strlen("$ORIGIN/"), false));
}

bool sdc_may_open_by_name(int fd, const char *name)
{
	return imports(fd, "dlopen") && contains(fd, name, strlen(name) + 1, true);
}

bool sdc_may_refer_to(int fd, const char *name)
{
	return contains(fd, name, strlen(name) + 1, false);
}
