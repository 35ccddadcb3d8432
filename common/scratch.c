/* Scratch folders. They are removed with bare system calls, which need no memory. */
#include "common/scratch.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MAX_DEPTH 200

static const char *_Atomic live[4];

static void swap_live(const char *old, const char *new)
{
	for (size_t i = 0; i < ARRAY_LEN(live); i++) {
		const char *expected = old;

		if (atomic_compare_exchange_strong(&live[i], &expected, new))
			return;
	}
}

void sdc_scratch_add(const char *path)
{
	swap_live(NULL, path);
}

void sdc_scratch_forget(const char *path)
{
	swap_live(path, NULL);
}

enum sidecar_status sdc_scratch_make(char path[PATH_MAX], struct sdc_report *report)
{
	const char *chosen = getenv("TMPDIR");
	const char *parent = chosen && chosen[0] ? chosen : "/tmp";
	enum sidecar_status status = sdc_join_path(path, parent, "sidecar-XXXXXX", report);

	if (status == SIDECAR_OK && !mkdtemp(path))
		status = sdc_fail_errno(
			report, errno, parent, "make a scratch folder here (TMPDIR names another)");
	if (status == SIDECAR_OK)
		sdc_scratch_add(path);
	else
		path[0] = '\0';
	return status;
}

static void remove_folder(int parent, const char *name, unsigned depth)
{
	_Alignas(struct dirent64) char entries[KIB];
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
			if (strcmp(inner, ".") != 0 && strcmp(inner, "..") != 0 &&
				unlinkat(folder, inner, 0) != 0 && depth < MAX_DEPTH)
				remove_folder(folder, inner, depth + 1);
		}
	}
	sdc_close(&folder);
	unlinkat(parent, name, AT_REMOVEDIR);
}

void sdc_scratch_remove(const char *path)
{
	if (path[0])
		remove_folder(AT_FDCWD, path, 0);
	sdc_scratch_forget(path);
}

void sdc_scratch_remove_all(void)
{
	for (size_t i = 0; i < ARRAY_LEN(live); i++) {
		const char *path = live[i];

		if (path)
			sdc_scratch_remove(path);
	}
}
