/* How many cores this process may use. */
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"

/* Reads up to two numbers from the first line of a control file; what is absent stays as it is. */
static void read_numbers(const char *group, const char *name, long *first, long *second)
{
	char path[SDC_PATH_MAX + 64], line[64], *rest;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/fs/cgroup%s/%s", group, name);
	file = fopen(path, "re");
	if (!file)
		return;
	if (fgets(line, sizeof(line), file)) {
		*first = strtol(line, &rest, 10);
		if (second)
			*second = strtol(rest, NULL, 10);
	}
	fclose(file);
}

/* This process's group in the cgroup v2 tree, or "". */
static void find_group(char group[SDC_PATH_MAX])
{
	FILE *file = fopen("/proc/self/cgroup", "re");
	char line[SDC_PATH_MAX];

	group[0] = '\0';
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, "0::", 3) == 0)
			snprintf(group, SDC_PATH_MAX, "%.*s", (int)strcspn(line + 3, "\n"),
				line + 3);
	}
	fclose(file);
}

static long within_quota(long cores, long quota, long period)
{
	long allowed = quota > 0 && period > 0 ? (quota + period - 1) / period : cores;

	return allowed < cores ? allowed : cores;
}

static long within_cgroup(long cores)
{
	char group[SDC_PATH_MAX], *slash;
	long quota = 0, period = 0;

	/* Version 1, as a container sees it. */
	read_numbers("/cpu", "cpu.cfs_quota_us", &quota, NULL);
	read_numbers("/cpu", "cpu.cfs_period_us", &period, NULL);
	cores = within_quota(cores, quota, period);

	/* Version 2, where any ancestor may set the limit. */
	find_group(group);
	do {
		quota = 0;
		read_numbers(group, "cpu.max", &quota, &period);
		cores = within_quota(cores, quota, period);
		slash = strrchr(group, '/');
		if (slash)
			*slash = '\0';
	} while (slash);
	return cores;
}

unsigned sdc_os_core_count(void)
{
	cpu_set_t allowed;
	long cores = within_cgroup(sched_getaffinity(0, sizeof(allowed), &allowed) == 0
			? CPU_COUNT(&allowed)
			: sysconf(_SC_NPROCESSORS_ONLN));

	return cores > 1 ? (unsigned)cores : 1;
}
