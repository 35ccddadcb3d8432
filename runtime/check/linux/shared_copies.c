/*
 * A user's processes meet at one empty file, and tell each other things through locks on its bytes.
 * The kernel drops a process's locks when it dies, so nothing goes stale and nobody has to serve.
 *
 * A lock's offset is made of a slot, a process ID and a descriptor. The slot comes from a digest.
 *
 * - A read lock in a library's slot offers the copy at /proc/PID/fd/N.
 * - A write lock at the start of a package's slot says that its copies are being made.
 * - A read lock elsewhere in that slot says that a process is waiting for them or checking them.
 * - A read lock at offset 0 says that the file is in use. The last process removes it.
 *
 * Two digests with the same slot only cost time, because every copy is checked.
 */
#include "runtime/check/shared_copies.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/file.h"
#include "runtime/load/linux/instance.h"
#include "runtime/load/linux/proc.h"

#define FD_BITS 20
#define PID_BITS 22
#define SLOT_BITS 20
#define SLOT_SIZE ((off_t)1 << (PID_BITS + FD_BITS))

#define MAX_JOIN_TRIES 100
#define MAX_LOCKS 64
#define PAUSE_MS 1

/* A process that has been stopped must not hold the others up for long. This allows 50 MB/s. */
#define WAIT_MS 2000
#define BYTES_PER_MS 50000

static off_t slot_of(const struct sdc_digest *digest)
{
	return (off_t)(sdc_get_le(digest->bytes, 4) % (1U << SLOT_BITS) + 1) * SLOT_SIZE;
}

static off_t package_slot(const struct sdc_registry *registry)
{
	const struct sdc_digest files = sdc_files_digest(registry);

	return slot_of(&files);
}

/* A @length of 0 reaches to the end. */
static bool set_lock(int fd, short type, off_t start, off_t length)
{
	struct flock lock = { .l_type = type, .l_start = start, .l_len = length };

	return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

static struct sdc_proc_path path_in(const char *folder)
{
	struct sdc_proc_path path;

	snprintf(path.text, sizeof(path.text), "%s/sidecar-shared-1-%u", folder, geteuid());
	return path;
}

/* Returns -1 unless the file is this user's alone. */
static int open_own(const char *path, int flags)
{
	int fd = open(path, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC | flags, 0600);
	struct sdc_file_info info;

	if (fd >= 0 &&
		(sdc_os_move_high(&fd) != 0 || sdc_os_open_info(fd, &info) != 0 ||
			!sdc_os_is_owned(&info) || info.kind != SDC_REGULAR_FILE ||
			(info.mode & 077)))
		sdc_os_close(&fd);
	return fd;
}

static bool join(struct sdc_sharing *sharing, const char *folder)
{
	const struct sdc_proc_path path = path_in(folder);

	for (int try = 0; try < MAX_JOIN_TRIES; try++) {
		int fd = open_own(path.text, O_CREAT);

		if (fd < 0)
			return false;
		/* This fails while the last process to leave is removing the file. */
		if (set_lock(fd, F_RDLCK, 0, 1) && sdc_os_is_file_at(fd, path.text)) {
			*sharing = (struct sdc_sharing){ folder, .fd = fd };
			return true;
		}
		sdc_os_close(&fd);
		sdc_os_sleep_ms(PAUSE_MS);
	}
	return false;
}

/* The process may have died and its ID gone to another, so the descriptor can be anything. */
static int open_offer(off_t offset, const struct sdc_file *library)
{
	char path[64], target[SDC_PATH_MAX];
	struct sdc_file_info info;
	int fd = -1;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", (int)(offset % SLOT_SIZE >> FD_BITS),
		(int)(offset % (1 << FD_BITS)));
	if (sdc_os_read_link(path, target) != 0 || !sdc_starts_with(target, "/memfd:sidecar:"))
		return -1;
	if (sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info) != 0 ||
		sdc_os_move_high(&fd) != 0 || !sdc_os_is_sealed(fd) ||
		sdc_os_open_info(fd, &info) != 0 || !sdc_os_is_owned(&info) ||
		info.size != library->size)
		sdc_os_close(&fd);
	return fd;
}

/* Goes through the locks of other processes in a slot, up to MAX_LOCKS of them. */
struct lock_search {
	struct range {
		off_t start, end;
	} ranges[MAX_LOCKS + 1];
	size_t count, found;
};

static struct lock_search search_in(off_t slot)
{
	return (struct lock_search){ { { slot + 1, slot + SLOT_SIZE } }, .count = 1 };
}

/* The kernel names any one lock in a range, so both sides of it remain to be searched. */
static bool next_lock(int fd, struct lock_search *search, off_t *offset)
{
	while (search->count > 0 && search->found < MAX_LOCKS) {
		const struct range range = search->ranges[--search->count];
		struct flock lock = {
			.l_type = F_WRLCK, .l_start = range.start, .l_len = range.end - range.start
		};

		if (lock.l_len <= 0 || fcntl(fd, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK)
			continue;
		*offset = lock.l_start;
		search->found++;
		search->ranges[search->count++] = (struct range){ range.start, *offset };
		search->ranges[search->count++] = (struct range){ *offset + 1, range.end };
		return true;
	}
	return false;
}

static int find_copy(const struct sdc_sharing *sharing, const struct sdc_file *library)
{
	struct lock_search search = search_in(slot_of(&library->hashes.verity));
	int fd = -1;

	for (off_t offset; fd < 0 && next_lock(sharing->fd, &search, &offset);)
		fd = open_offer(offset, library);
	return fd;
}

static unsigned count_takers(const struct sdc_sharing *sharing, off_t slot)
{
	struct lock_search search = search_in(slot);
	unsigned count = 1;

	for (off_t offset; next_lock(sharing->fd, &search, &offset);)
		count++;
	return count;
}

static off_t own_offset(off_t slot, int fd)
{
	return slot + ((off_t)getpid() << FD_BITS) + fd;
}

/* Returns how many bytes are still missing. */
static uint64_t take_offers(const struct sdc_sharing *sharing, struct sdc_copies *copies)
{
	uint64_t missing = 0;

	for (size_t i = 0; i < copies->registry->library_count; i++) {
		const struct sdc_file *library = copies->registry->libraries[i];

		if (copies->libraries[i] >= 0 || !sdc_copies_is_needed(copies, library))
			continue;
		copies->libraries[i] = find_copy(sharing, library);
		if (copies->libraries[i] >= 0)
			copies->origins[i] = SDC_SHARED_COPY;
		else
			missing += library->size;
	}
	return missing;
}

void sdc_sharing_take(
	struct sdc_sharing *sharing, struct sdc_copies *copies, struct sdc_monitor *monitor)
{
	const struct sdc_registry *registry = copies->registry;
	const off_t slot = package_slot(registry);
	const int64_t began = sdc_os_now_ms();
	bool making = false;
	uint64_t missing;

	if (registry->library_count == 0 || !copies->libraries)
		return;
	copies->origins = calloc(registry->library_count, sizeof(*copies->origins));
	if (!copies->origins || (!join(sharing, "/dev/shm") && !join(sharing, "/tmp")))
		return;
	set_lock(sharing->fd, F_RDLCK, own_offset(slot, 0), 1);
	/* Look once more after getting the lock: its last holder may just have made the copies. */
	while ((missing = take_offers(sharing, copies)) > 0 && !making &&
		!sdc_is_cancelled(monitor) &&
		sdc_os_now_ms() - began < WAIT_MS + (int64_t)(missing / BYTES_PER_MS)) {
		making = set_lock(sharing->fd, F_WRLCK, slot, 1);
		if (!making) {
			sdc_set_step(monitor, SIDECAR_STEP_WAITING);
			sdc_os_sleep_ms(PAUSE_MS);
		}
	}
	if (missing > 0)
		return;
	set_lock(sharing->fd, F_UNLCK, slot, 1);
	sharing->takers = count_takers(sharing, slot);
}

void sdc_sharing_offer(
	const struct sdc_sharing *sharing, const struct sdc_copies *copies, bool verified)
{
	const struct sdc_registry *registry = copies->registry;

	if (!sharing->folder)
		return;
	for (size_t i = 0; verified && i < registry->library_count; i++) {
		const off_t slot = slot_of(&registry->libraries[i]->hashes.verity);
		const int fd = copies->libraries[i];

		if (fd < 1 << FD_BITS && sdc_os_is_sealed(fd))
			set_lock(sharing->fd, F_RDLCK, own_offset(slot, fd), 1);
	}
	set_lock(sharing->fd, F_UNLCK, package_slot(registry), SLOT_SIZE);
}

void sdc_sharing_end(struct sdc_sharing *sharing)
{
	struct sdc_proc_path path;
	int fd;

	if (!sharing->folder)
		return;
	path = path_in(sharing->folder);
	sharing->folder = NULL;
	/* A fork shares our locks, so only a new descriptor shows whether the file is in use. */
	sdc_os_close(&sharing->fd);
	fd = open_own(path.text, 0);
	if (fd >= 0 && set_lock(fd, F_WRLCK, 0, 1) && sdc_os_is_file_at(fd, path.text))
		unlink(path.text);
	sdc_os_close(&fd);
}
