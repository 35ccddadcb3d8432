#include "runtime/check/lock.h"

#include <string.h>

#define PAUSE_MS 2
#define MAX_TRIES 16
#define WORK_PREFIX "sidecar-work-"
#define RANDOM_PART "XXXXXX"

int sdc_use_lock_take(struct sdc_use_lock *lock, int fd)
{
	struct sdc_file_info info;
	int error = sdc_os_open_info(fd, &info);

	if (!error)
		error = sdc_os_lock(fd, SDC_LOCK_TRY_SHARED);
	if (error)
		sdc_os_close(&fd);
	*lock = (struct sdc_use_lock){ fd, info.id, error ? NULL : sdc_os_retain_file(fd) };
	return error;
}

bool sdc_is_still_open(int fd, struct sdc_file_id id)
{
	struct sdc_file_info info;
	const int error = fd < 0 ? EBADF : sdc_os_open_info(fd, &info);

	return error ? error != EBADF : sdc_file_id_equal(info.id, id);
}

void sdc_use_lock_release(struct sdc_use_lock *lock)
{
	sdc_os_release_file(lock->retained);
	if (sdc_is_still_open(lock->fd, lock->id))
		sdc_os_close(&lock->fd);
	*lock = (struct sdc_use_lock){ .fd = -1 };
}

/*
 * The process that does the work locks a file, and removes it afterwards. If it dies, the file
 * stays and one of the others gets the lock. If its work fails, the others all try at once.
 */
int sdc_claim(const char *path, int64_t ms, struct sdc_monitor *monitor)
{
	const int64_t deadline = sdc_os_now_ms() + ms;
	struct sdc_file_info info;
	int fd, error = sdc_os_open_lock_file(path, &fd);

	if (!error && (sdc_os_open_info(fd, &info) != 0 || !sdc_os_is_owned(&info)))
		sdc_os_close(&fd);
	while (fd >= 0 && (error = sdc_os_lock(fd, SDC_LOCK_TRY)) == EWOULDBLOCK &&
		sdc_os_is_file_at(fd, path) && sdc_os_now_ms() < deadline &&
		!sdc_is_cancelled(monitor)) {
		sdc_set_step(monitor, SIDECAR_STEP_WAITING);
		sdc_os_sleep_ms(PAUSE_MS);
	}
	if (error == EWOULDBLOCK || !sdc_os_is_file_at(fd, path))
		sdc_os_close(&fd);
	return fd;
}

void sdc_claim_release(const char *path, int *claim)
{
	if (*claim >= 0)
		sdc_os_remove(SDC_WORKING_FOLDER, path);
	sdc_os_close(claim);
}

static int lock_own_folder(struct sdc_work_folder *folder)
{
	struct sdc_file_info info;
	int error = sdc_os_link_info(SDC_WORKING_FOLDER, folder->path, &info);

	if (!error)
		error = info.kind == SDC_FOLDER && sdc_os_is_owned(&info)
			? sdc_os_open_folder(folder->path, true, &folder->fd)
			: EPERM;
	if (!error)
		error = sdc_os_move_high(&folder->fd);
	if (!error)
		error = sdc_os_lock(folder->fd, SDC_LOCK_TRY);
	if (!error && !sdc_os_is_file_at(folder->fd, folder->path))
		error = ENOENT;
	if (error)
		sdc_os_close(&folder->fd);
	return error;
}

void sdc_work_folders_tidy(const char *parent)
{
	struct sdc_work_folder folder = { .fd = -1 };
	struct sdc_listing listing;

	sdc_os_list_prefixed(parent, WORK_PREFIX, &listing);
	for (size_t i = 0; i < listing.count; i++) {
		snprintf(folder.path, SDC_PATH_MAX, "%s/%s", parent, listing.names[i]);
		if (strlen(listing.names[i]) == strlen(WORK_PREFIX RANDOM_PART) &&
			lock_own_folder(&folder) == 0)
			sdc_work_folder_remove(&folder);
	}
	sdc_os_listing_free(&listing);
}

int sdc_work_folder_make(struct sdc_work_folder *folder, const char *parent)
{
	int error = ENOENT;

	if (strlen(parent) > SDC_PATH_MAX * 3 / 4)
		return ENAMETOOLONG;
	sdc_work_folders_tidy(parent);
	/* Until it is locked, another process may remove it as a leftover. */
	for (int try = 0; (error == ENOENT || error == EWOULDBLOCK) && try < MAX_TRIES; try++) {
		snprintf(folder->path, SDC_PATH_MAX, "%s/" WORK_PREFIX RANDOM_PART, parent);
		error = sdc_os_make_unique_folder(folder->path);
		if (error)
			break;
		error = lock_own_folder(folder);
		if (error)
			sdc_os_remove_empty_folder(folder->path);
	}
	return error;
}

/* On Windows the lock is a file in the folder, so that must be closed first. */
void sdc_work_folder_remove(struct sdc_work_folder *folder)
{
	if (folder->fd < 0)
		return;
	sdc_os_close(&folder->fd);
	sdc_os_remove_tree(folder->path);
}
