#include "runtime/load/linux/proc.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/file.h"

struct sdc_proc_path sdc_proc_descriptors(int fd)
{
	struct sdc_proc_path folder = { SDC_OWN_DESCRIPTORS }, path;
	char pid[16] = "";

	/* getpid() would be wrong where /proc belongs to another PID namespace. */
	if (readlink("/proc/self", pid, sizeof(pid) - 1) <= 0)
		return folder;
	snprintf(path.text, sizeof(path.text), "/proc/%s/fd/%d", pid, fd);
	if (sdc_os_is_file_at(fd, path.text))
		snprintf(folder.text, sizeof(folder.text), "/proc/%s/fd", pid);
	return folder;
}

struct sdc_proc_path sdc_proc_descriptor(int fd)
{
	struct sdc_proc_path path;

	snprintf(path.text, sizeof(path.text), "%.40s/%d", sdc_proc_descriptors(fd).text, fd);
	return path;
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

bool sdc_mapped_file(const void *address, char path[SDC_PATH_MAX])
{
	/* qemu-user emulates only the first of these. */
	return find_mapping("/proc/self/maps", address, path) ||
		find_mapping("/proc/thread-self/maps", address, path);
}
