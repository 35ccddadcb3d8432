/* Making, listing, renaming and removing what is in folders. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "os/linux/result.h"
#include "os/os.h"

#define MAX_DEPTH 200

int sdc_os_open_folder(const char *path, bool readable, int *fd)
{
	*fd = open(path, (readable ? O_RDONLY : O_PATH) | O_DIRECTORY | O_CLOEXEC);
	return error_of(*fd);
}

int sdc_os_make_folder(const char *path)
{
	return error_of(mkdir(path, 0777));
}

int sdc_os_make_unique_folder(char *path)
{
	return mkdtemp(path) ? 0 : errno;
}

const char *sdc_os_temporary_folder(void)
{
	const char *chosen = secure_getenv("TMPDIR");

	return chosen && chosen[0] ? chosen : "/tmp";
}

static bool is_dot(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

static int add_name(struct sdc_listing *listing, const char *name)
{
	/* The array doubles whenever its count reaches a power of two. */
	if ((listing->count & (listing->count - 1)) == 0) {
		char **names = reallocarray(listing->names, 2 * listing->count + 1, sizeof(*names));

		if (!names)
			return ENOMEM;
		listing->names = names;
	}
	listing->names[listing->count] = strdup(name);
	return listing->names[listing->count++] ? 0 : ENOMEM;
}

int sdc_os_list_prefixed(const char *path, const char *prefix, struct sdc_listing *listing)
{
	DIR *folder = opendir(path);
	int error = 0;

	*listing = (struct sdc_listing){ 0 };
	if (!folder)
		return errno;
	while (!error) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(folder);
		if (!entry) {
			error = errno;
			break;
		}
		if (!is_dot(entry->d_name) && strncmp(entry->d_name, prefix, strlen(prefix)) == 0)
			error = add_name(listing, entry->d_name);
	}
	closedir(folder);
	if (error)
		sdc_os_listing_free(listing);
	else if (listing->count > 0)
		qsort(listing->names, listing->count, sizeof(*listing->names), compare_names);
	return error;
}

int sdc_os_list(const char *path, struct sdc_listing *listing)
{
	return sdc_os_list_prefixed(path, "", listing);
}

void sdc_os_listing_free(struct sdc_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->names[i]);
	free(listing->names);
	*listing = (struct sdc_listing){ 0 };
}

int sdc_os_remove(int folder, const char *path)
{
	return error_of(unlinkat(folder, path, 0));
}

int sdc_os_remove_empty_folder(const char *path)
{
	return error_of(rmdir(path));
}

/* It makes bare system calls, since a signal handler must not allocate memory. */
static void remove_folder(int parent, const char *name, unsigned depth)
{
	_Alignas(struct dirent64) char entries[1024];
	long fd =
		syscall(SYS_openat, parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	int folder = (int)fd;
	long size;

	while (folder >= 0 &&
		(size = syscall(SYS_getdents64, folder, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const char *inner = entries + at + offsetof(struct dirent64, d_name);
			unsigned short length;

			memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen),
				sizeof(length));
			at += length;
			if (!is_dot(inner) && unlinkat(folder, inner, 0) != 0 && depth < MAX_DEPTH)
				remove_folder(folder, inner, depth + 1);
		}
	}
	sdc_os_close(&folder);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void sdc_os_remove_tree(const char *path)
{
	remove_folder(AT_FDCWD, path, 0);
}

int sdc_os_rename(int folder, const char *from, const char *to)
{
	int error = error_of(renameat(folder, from, folder, to));

	return error == EEXIST ? ENOTEMPTY : error;
}

int sdc_os_exchange(const char *first, const char *second)
{
	int error = error_of(renameat2(AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE));

	return error == EINVAL || error == ENOSYS ? ENOTSUP : error;
}
