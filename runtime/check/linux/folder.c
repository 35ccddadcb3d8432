/*
 * Builds a package's folder. In the host, with D the root's own descriptor, it looks like this:
 *
 *	ROOT/_/_/_/RELEASE/libb.so -> ../../../../descriptors/N
 *	ROOT/descriptors -> /proc/PID/fd/D/RANDOM.maker
 *	ROOT/RANDOM.maker -> /proc/PID/fd
 *
 * Each link passes through descriptor D, so it works only while that process has this folder open.
 * If the process is killed and another gets its PID, the links break rather than lead to that
 * process's files.
 */
#include "runtime/check/linux/folder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/file.h"
#include "runtime/load/linux/proc.h"

#define DESCRIPTORS "descriptors"
#define DESCRIPTORS_AFTER_FORK "descriptors-after-fork"

/*
 * The package is nested this deep so that $ORIGIN/../lib cannot reach /tmp/lib, where any user can
 * put a library.
 */
#define MIN_DEPTH 4U
#define MAX_DEPTH 64

bool sdc_folder_path(const struct sdc_folder *folder, const struct sdc_file *file, char *path)
{
	path[0] = '\0';
	/* The private folder's path leaves room for the longest name. */
	if (folder->path[0])
		stpcpy(stpcpy(stpcpy(path, folder->path), "/"), file->name);
	return path[0];
}

/* Links @name to the descriptor folder @target, by way of the root's own descriptor. */
static int link_descriptors(const struct sdc_private_folder *root, const char *name,
	const char *role, const char *target)
{
	char proof[32], path[128];

	snprintf(proof, sizeof(proof), "%.6s.%s", strrchr(root->path, '.') + 1, role);
	snprintf(path, sizeof(path), "%s/%d/%s", target, root->fd, proof);
	return symlinkat(target, root->fd, proof) == 0 && symlinkat(path, root->fd, name) == 0
		? 0
		: errno;
}

/* Files are in byte order, so those of one subfolder mostly follow each other. */
static int make_subfolders(const struct sdc_folder *folder, const struct sdc_registry *registry)
{
	char path[SDC_PATH_MAX], parent[SDC_PATH_MAX], made[SDC_PATH_MAX] = "";
	int error = 0;

	for (size_t i = 0; !error && i < registry->file_count; i++) {
		sdc_folder_path(folder, &registry->files[i], path);
		sdc_parent_path(parent, path);
		if (strcmp(parent, made) != 0)
			error = sdc_make_folders(parent);
		snprintf(made, sizeof(made), "%s", parent);
	}
	return error;
}

static bool make_tree(struct sdc_folder *folder, const struct sdc_registry *registry)
{
	const struct sdc_private_folder *root = &folder->root;
	char *end;

	if (folder->depth > MAX_DEPTH || !sdc_private_folder_make(&folder->root))
		return false;
	end = stpcpy(folder->path, root->path);
	for (size_t i = 1; i < folder->depth; i++)
		end = stpcpy(end, "/_");
	stpcpy(stpcpy(end, "/"), registry->release);
	if (make_subfolders(folder, registry) == 0 &&
		link_descriptors(root, DESCRIPTORS, "maker", sdc_proc_descriptors(root->fd).text) ==
			0 &&
		link_descriptors(root, DESCRIPTORS_AFTER_FORK, "any", SDC_OWN_DESCRIPTORS) == 0)
		return true;
	folder->path[0] = '\0';
	sdc_private_folder_release(&folder->root);
	return false;
}

static enum sidecar_status write_plain_copy(const struct sdc_folder *folder,
	const struct sdc_copies *copies, const struct sdc_file *file, struct sdc_report *report)
{
	enum sidecar_status status;
	char path[SDC_PATH_MAX];
	int fd;

	if (!sdc_os_size_is_allowed(file->size))
		return sdc_fail_errno(report, EFBIG, file->name, "copy it");
	sdc_folder_path(folder, file, path);
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, file->mode & 0500);
	if (fd < 0)
		return sdc_fail_errno(report, errno, file->name, "copy it");
	status = copies->fetch(copies->source, file, fd, report);
	sdc_os_close(&fd);
	if (status != SIDECAR_OK)
		unlink(path);
	return status;
}

/* Fails only for wrong bytes. A file that there is no room for is left out. */
static enum sidecar_status add_data(struct sdc_folder *folder, const struct sdc_copies *copies,
	size_t index, enum sdc_placement placement, struct sdc_report *report)
{
	const struct sdc_file *file = &copies->registry->files[index];
	struct sdc_report own = SDC_REPORT_INIT;
	enum sidecar_status status = SIDECAR_LIMIT_EXCEEDED;

	if (placement == SDC_AS_SEALED_COPY)
		status = sdc_copies_fetch(copies, file, &folder->fds[index], &own);
	else if (placement == SDC_AS_PLAIN_COPY || !copies->large_files)
		status = write_plain_copy(folder, copies, file, &own);
	else if (copies->large_files[index] >= 0 &&
		sdc_os_duplicate(copies->large_files[index], &folder->fds[index]) == 0)
		status = SIDECAR_OK;
	if (sdc_exit_code(status) == 1) {
		sdc_report_pass(report, SDC_ERROR, &own.verdict);
		return status;
	}
	if (status != SIDECAR_OK)
		snprintf(folder->problem, sizeof(folder->problem), "its folder had no room for %s",
			file->name);
	return SIDECAR_OK;
}

/* A library's other names are links beside it, unless a file has that name. */
static void add_name(
	const struct sdc_folder *folder, const struct sdc_file *library, const char *name)
{
	char path[SDC_PATH_MAX + SIDECAR_NAME_SIZE];

	sdc_folder_path(folder, library, path);
	stpcpy(strrchr(path, '/') + 1, name);
	if (strcmp(name, sdc_base_name(library->name)) != 0)
		(void)!symlink(sdc_base_name(library->name), path);
}

static enum sidecar_status fill(struct sdc_folder *folder, const struct sdc_copies *copies,
	const struct sdc_load_plan *plan, struct sdc_report *report)
{
	const enum sdc_placement *layout = folder->layout;
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < folder->count; i++) {
		if (layout[i] != SDC_AS_LIBRARY && layout[i] != SDC_ON_DEMAND)
			status = add_data(folder, copies, i, layout[i], report);
	}
	for (size_t i = 0; i < plan->count; i++) {
		if (plan->steps[i].kind != SDC_LOAD_EXTERNAL)
			add_name(folder, plan->steps[i].file, plan->steps[i].name);
	}
	return status;
}

enum sidecar_status sdc_folder_make(const struct sdc_copies *copies,
	const struct sdc_load_plan *plan, struct sdc_folder **out, struct sdc_report *report)
{
	const struct sdc_registry *registry = copies->registry;
	struct sdc_folder *folder = *out = calloc(1, sizeof(*folder));

	if (!folder)
		return sdc_fail_memory(report);
	folder->root.fd = -1;
	folder->depth = MAX(plan->levels_up, MIN_DEPTH);
	folder->fds = sdc_descriptors_make(registry->file_count);
	folder->layout = sdc_placements_make(registry);
	if (!folder->fds || !folder->layout)
		return sdc_fail_memory(report);
	folder->count = registry->file_count;
	for (size_t i = 0; i < registry->library_count; i++)
		folder->fds[registry->libraries[i] - registry->files] = copies->libraries[i];
	if (make_tree(folder, registry))
		return fill(folder, copies, plan, report);
	snprintf(folder->problem, sizeof(folder->problem),
		"it had no folder of its own, which needs a TMPDIR that can be written");
	return SIDECAR_OK;
}

void sdc_folder_keep_libraries(struct sdc_folder *folder, struct sdc_copies *copies)
{
	for (size_t i = 0; i < copies->registry->library_count; i++)
		copies->libraries[i] = -1;
	folder->owns_libraries = true;
}

int sdc_folder_link(
	const struct sdc_folder *folder, const struct sdc_file *file, const char *target)
{
	char path[SDC_PATH_MAX];

	if (!sdc_folder_path(folder, file, path))
		return 0;
	unlink(path);
	return symlink(target, path) == 0 ? 0 : errno;
}

int sdc_folder_link_here(const struct sdc_folder *folder, const struct sdc_registry *registry)
{
	int error = 0;

	for (size_t i = 0; !error && folder->path[0] && i < folder->count; i++) {
		const struct sdc_file *file = &registry->files[i];
		char target[3 * (MAX_DEPTH + SIDECAR_NAME_SIZE / 2) + 32], *end = target;

		if (folder->fds[i] < 0)
			continue;
		for (size_t level = 0; level < folder->depth; level++)
			end = stpcpy(end, "../");
		for (const char *at = file->name; (at = strchr(at, '/')); at++)
			end = stpcpy(end, "../");
		snprintf(end, 32, DESCRIPTORS "/%d", folder->fds[i]);
		error = sdc_folder_link(folder, file, target);
	}
	return error;
}

/* Makes @name a folder that has an entry for each descriptor's number. */
static bool mirror_descriptors(const struct sdc_folder *folder, const char *name)
{
	bool whole = mkdirat(folder->root.fd, name, 0700) == 0;

	for (size_t i = 0; whole && i < folder->count; i++) {
		char entry[64], target[64];

		if (folder->fds[i] < 0)
			continue;
		snprintf(entry, sizeof(entry), "%s/%d", name, folder->fds[i]);
		snprintf(
			target, sizeof(target), "../" DESCRIPTORS_AFTER_FORK "/%d", folder->fds[i]);
		whole = (folder->layout[i] == SDC_AS_SEALED_COPY &&
				sdc_os_copy(folder->fds[i], folder->root.fd, entry, 0400) == 0) ||
			symlinkat(target, folder->root.fd, entry) == 0;
	}
	return whole;
}

void sdc_folder_share_with_fork(const struct sdc_folder *folder)
{
	const int root = folder->root.fd;
	char mirror[32], link[32], target[8] = "";

	/* Only the original link is absolute. Any other means that a fork has done this. */
	if (!sdc_private_folder_is_open(&folder->root) ||
		readlinkat(root, DESCRIPTORS, target, sizeof(target)) <= 0 || target[0] != '/')
		return;
	snprintf(mirror, sizeof(mirror), "fork-%d", getpid());
	snprintf(link, sizeof(link), "link-%d", getpid());
	if (symlinkat(mirror_descriptors(folder, mirror) ? mirror : DESCRIPTORS_AFTER_FORK, root,
		    link) == 0)
		renameat(root, link, root, DESCRIPTORS);
}

void sdc_folder_free(struct sdc_folder *folder)
{
	if (!folder)
		return;
	/* Remove the links first: a closed descriptor's number may go to another file. */
	sdc_private_folder_release(&folder->root);
	for (size_t i = 0; !folder->owns_libraries && i < folder->count; i++) {
		if (folder->layout[i] == SDC_AS_LIBRARY)
			folder->fds[i] = -1;
	}
	sdc_descriptors_free(folder->fds, folder->count);
	free(folder->layout);
	free(folder);
}
