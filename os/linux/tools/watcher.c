#include "os/linux/tools/watcher.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "os/os.h"

/* A process that is stuck in a driver may never die. */
#define MAX_ROUNDS 100
#define ROUND_MS 10

static bool has_variable(const char *process, const char *variable)
{
	char path[64], *entry = NULL;
	size_t capacity = 0;
	bool found = false;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%s/environ", process);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!found && getdelim(&entry, &capacity, '\0', file) > 0)
		found = strcmp(entry, variable) == 0;
	free(entry);
	fclose(file);
	return found;
}

/* Returns whether it found any. One that has ended has no environment left. */
static bool kill_processes_with(const char *variable)
{
	struct sdc_listing listing;
	bool any = false;

	sdc_os_list("/proc", &listing);
	for (size_t i = 0; i < listing.count; i++) {
		pid_t id = (pid_t)strtol(listing.names[i], NULL, 10);

		if (id > 0 && has_variable(listing.names[i], variable))
			any |= kill(id, SIGKILL) == 0;
	}
	sdc_os_listing_free(&listing);
	return any;
}

/* In a PID namespace that still has its parent's /proc, the numbers there are other processes'. */
static bool proc_has_our_ids(void)
{
	char self[SDC_PATH_MAX];

	return sdc_os_read_link("/proc/self", self) == 0 && strtol(self, NULL, 10) == getpid();
}

void sdc_watch_command(const char *variable)
{
	int group = 0, received;

	while (sdc_os_channel_receive(SDC_CHILD_CHANNEL, &received, sizeof(received), NULL) == 0)
		group = received;
	if (group > 1)
		kill(-group, SIGKILL);
	/* A process can start another just before it is killed. */
	for (int round = 0;
		round < MAX_ROUNDS && proc_has_our_ids() && kill_processes_with(variable); round++)
		sdc_os_sleep_ms(ROUND_MS);
	_exit(0);
}
