#include "runtime/check/installed.h"

#include <stdio.h>
#include <string.h>

#define MAX_TRIES 8

static void lock_record(const struct sdc_directory *directory, int *lock)
{
	struct sdc_file_info unused;

	if (sdc_os_open_regular(directory->fd, SDC_RECORD_NAME, lock, &unused) == 0 &&
		sdc_os_move_high(lock) == 0)
		(void)sdc_os_lock(*lock, SDC_LOCK_TRY_SHARED);
}

static void mention_other_release(struct sdc_directory *directory, int record)
{
	const char *wanted = directory->registry->release;
	char line[sizeof(SDC_RECORD_HEADING) + SIDECAR_NAME_SIZE] = "";
	char *release = line + strlen(SDC_RECORD_HEADING);
	size_t got;

	if (sdc_os_read(record, line, sizeof(line) - 1, &got) != 0 ||
		!sdc_starts_with(line, SDC_RECORD_HEADING))
		return;
	release[strcspn(release, "\r\n")] = '\0';
	if (strcmp(release, wanted) != 0)
		snprintf(directory->fix, sizeof(directory->fix),
			"install %.200s.zip in %.180s, which now has the release %.200s", wanted,
			directory->path, release);
}

enum sidecar_status sdc_installed_open(struct sdc_directory *directory, int *lock,
	const struct sdc_registry *registry, const char *path, unsigned threads,
	struct sdc_report *report)
{
	*lock = -1;
	for (int try = 1;; try++) {
		enum sidecar_status status =
			sdc_directory_open(directory, registry, path, NULL, threads, report);

		if (status != SIDECAR_OK)
			return status;
		lock_record(directory, lock);
		/* If the path now leads elsewhere, an install got in before the lock. */
		if (try == MAX_TRIES || sdc_os_is_file_at(directory->fd, path))
			break;
		sdc_os_close(lock);
		sdc_directory_close(directory);
	}
	if (*lock >= 0)
		mention_other_release(directory, *lock);
	return SIDECAR_OK;
}
