/* Walks a stage folder and hashes what it holds. */
#include "pack/stage.h"

#include <elf.h>
#include <fts.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "common/progress.h"
#include "common/sniff.h"
#include "common/workers.h"
#include "registry/names.h"
#include "runtime/diagnose.h"

#define LFS_POINTER "version https://git-lfs.github.com/spec/"

static enum sidecar_status refuse_change(const struct sdc_staged *file, struct sdc_report *report)
{
	return sdc_fail(report, SIDECAR_IO_ERROR, file->name,
		"changed while it was being read" SDC_FIX "wait for the build to finish");
}

enum sidecar_status sdc_stage_open(const struct sdc_stage *stage, const struct sdc_staged *file,
	int *fd, struct sdc_report *report)
{
	char path[SDC_PATH_MAX];
	enum sidecar_status status = sdc_join_path(path, stage->path, file->name, report);
	uint64_t size = 0;

	if (status == SIDECAR_OK)
		status = sdc_open_input(path, fd, &size, report);
	if (status != SIDECAR_OK || size == file->size)
		return status;
	sdc_os_close(fd);
	return refuse_change(file, report);
}

static enum sidecar_status read_header(
	const struct sdc_stage *stage, struct sdc_staged *file, struct sdc_report *report)
{
	char start[SDC_SNIFF_SIZE + 1] = "";
	int fd = -1, error;
	enum sidecar_status status = sdc_stage_open(stage, file, &fd, report);

	if (status != SIDECAR_OK)
		return status;
	error = sdc_os_read_at(fd, start, MIN(sizeof(start) - 1, file->size), 0);
	file->lfs_pointer = file->size < KIB && sdc_starts_with(start, LFS_POINTER);
	file->stand_in = sdc_is_link_text(file->name, start, file->size)
		? "a link that was turned into a text file"
		: sdc_sniff_stand_in(start, MIN(sizeof(start) - 1, file->size));
	file->elf_error = error ? error : sdc_dynamic_read(fd, file->size, &file->dynamic);
	if (file->elf_error != ENOEXEC && file->elf_error != EBADMSG)
		error = file->elf_error;
	if (!error && sdc_starts_with(start, ELFMAG))
		error = sdc_dynamic_build_id(fd, file->size, &file->build_id);
	sdc_os_close(&fd);
	if (error)
		return sdc_fail_errno(report, error, file->name, "read it");
	return SIDECAR_OK;
}

static enum sidecar_status add_file(
	struct sdc_stage *stage, const FTSENT *entry, const char *name, struct sdc_report *report)
{
	const char *problem = sdc_name_problem(name);
	struct sdc_staged *files, *file;
	struct stat own;

	if (problem)
		return sdc_fail(
			report, SIDECAR_REGISTRY_INVALID, name, "cannot be pinned: %s", problem);
	if ((uint64_t)entry->fts_statp->st_size > SDC_MAX_FILE_SIZE)
		return sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, name,
			"is larger than the 1 TiB that a file may have" SDC_FIX "split it");
	files = sdc_grow(stage->files, stage->count, sizeof(*files));
	if (!files)
		return sdc_fail_memory(report);
	stage->files = files;
	file = &files[stage->count];
	*file = (struct sdc_staged){
		.name = strdup(name),
		.size = (uint64_t)entry->fts_statp->st_size,
		/* The owner's bit is the one that no usual umask takes away. */
		.mode = entry->fts_statp->st_mode & S_IXUSR ? 0755 : 0644,
		.device = entry->fts_statp->st_dev,
		.inode = entry->fts_statp->st_ino,
		.modified = entry->fts_statp->st_mtim,
		.link = lstat(entry->fts_path, &own) == 0 && S_ISLNK(own.st_mode),
	};
	if (!file->name)
		return sdc_fail_memory(report);
	stage->count++;
	return read_header(stage, file, report);
}

static enum sidecar_status visit(
	struct sdc_stage *stage, const FTSENT *entry, size_t prefix, struct sdc_report *report)
{
	const char *name = entry->fts_level > 0 ? entry->fts_path + prefix : stage->path;

	switch (entry->fts_info) {
	case FTS_D:
	case FTS_DP:
		return SIDECAR_OK;
	case FTS_F:
		return add_file(stage, entry, name, report);
	case FTS_SLNONE:
		return sdc_fail(report, SIDECAR_PACKAGE_INCOMPLETE, name,
			"is a link to nothing" SDC_FIX "put its target there, or remove it");
	case FTS_DC:
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, name,
			"is a link to a folder that it is inside" SDC_FIX "remove it");
	case FTS_DEFAULT:
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, name,
			"is a pipe, socket or device, which cannot be packed" SDC_FIX "remove it");
	default:
		return sdc_fail_errno(report, entry->fts_errno, name, "read it");
	}
}

static enum sidecar_status walk(struct sdc_stage *stage, struct sdc_report *report)
{
	char root[SDC_PATH_MAX], *roots[] = { root, NULL };
	/* With "/." at its end, the root is spelt one way however the user ended it. */
	enum sidecar_status status = sdc_join_path(root, stage->path, ".", report);
	struct stat unused;
	FTSENT *entry;
	FTS *tree;

	if (status != SIDECAR_OK)
		return status;
	if (!stage->path[0] || (stat(root, &unused) != 0 && (errno == ENOENT || errno == ENOTDIR)))
		return sdc_fail(report, SIDECAR_PACKAGE_MISSING, stage->path,
			"there is no such folder" SDC_FIX
			"put the package's files in it, or name another with --stage");
	tree = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, NULL);
	if (!tree)
		return sdc_fail_errno(report, errno, stage->path, "read this folder");
	for (errno = 0; stage->count < SDC_MAX_ROWS && (entry = fts_read(tree)); errno = 0)
		status = sdc_worse(status, visit(stage, entry, strlen(root) + 1, report));
	if (errno)
		status = sdc_worse(
			status, sdc_fail_errno(report, errno, stage->path, "read this folder"));
	fts_close(tree);
	if (stage->count >= SDC_MAX_ROWS)
		return sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, stage->path,
			"holds %d files or more" SDC_FIX "split the package", SDC_MAX_ROWS);
	return status;
}

/* The name that the linker asks for is best, then the file itself, then a link. */
static int merit(const struct sdc_staged *file)
{
	const char *soname = file->dynamic.soname;

	return 2 * (soname && strcmp(sdc_base_name(file->name), soname) == 0) + !file->link;
}

static bool is_same_file(const struct sdc_staged *a, const struct sdc_staged *b)
{
	return a->device == b->device && a->inode == b->inode;
}

/* libb.so -> libb.so.1 -> libb.so.1.2 is one library. */
static void merge_links(struct sdc_stage *stage)
{
	for (size_t i = 0; i < stage->count; i++) {
		struct sdc_staged *file = &stage->files[i];
		const struct sdc_staged *best = NULL;
		bool linked = false;

		for (size_t j = 0; file->elf_error == 0 && j < stage->count; j++) {
			const struct sdc_staged *other = &stage->files[j];

			if (!is_same_file(file, other))
				continue;
			linked = linked || other->link;
			if (!best || merit(other) > merit(best))
				best = other;
		}
		/* Hard links alone are not merged: a copy of the stage would pin differently. */
		file->same_as = linked && best != file ? best : NULL;
	}
}

static int compare_staged(const void *a, const void *b)
{
	return strcmp(((const struct sdc_staged *)a)->name, ((const struct sdc_staged *)b)->name);
}

enum sidecar_status sdc_stage_scan(
	const char *path, struct sdc_stage *stage, struct sdc_report *report)
{
	enum sidecar_status status;

	stage->path = path;
	status = walk(stage, report);
	if (status != SIDECAR_OK)
		return status;
	if (stage->count == 0)
		return sdc_fail(report, SIDECAR_PACKAGE_MISSING, path,
			"holds no file" SDC_FIX
			"put the package's files in it, or name another folder with --stage");
	qsort(stage->files, stage->count, sizeof(*stage->files), compare_staged);
	merge_links(stage);
	return SIDECAR_OK;
}

struct hashing {
	struct sdc_stage *stage;
	struct sdc_report *report;
	_Atomic enum sidecar_status status;
};

static void hash_one(void *context, size_t task, unsigned worker)
{
	struct hashing *hashing = context;
	struct sdc_staged *file = &hashing->stage->files[task];
	enum sidecar_status status;
	struct stat after;
	int fd = -1, error;

	(void)worker;
	if (file->same_as)
		return;
	status = sdc_stage_open(hashing->stage, file, &fd, hashing->report);
	error = status == SIDECAR_OK ? sdc_hash_file(fd, file->size, &file->hashes) : 0;
	if (status == SIDECAR_OK && !error && fstat(fd, &after) != 0)
		error = errno;
	else if (status == SIDECAR_OK && !error &&
		((uint64_t)after.st_size != file->size ||
			after.st_mtim.tv_sec != file->modified.tv_sec ||
			after.st_mtim.tv_nsec != file->modified.tv_nsec))
		status = refuse_change(file, hashing->report);
	if (error)
		status = sdc_fail_errno(hashing->report, error, file->name, "read it");
	if (status != SIDECAR_OK)
		hashing->status = status;
	sdc_os_close(&fd);
}

enum sidecar_status sdc_stage_hash(
	struct sdc_stage *stage, unsigned threads, struct sdc_report *report)
{
	struct hashing hashing = { stage, report, SIDECAR_OK };
	uint64_t total = 0;

	for (size_t i = 0; i < stage->count; i++)
		total += stage->files[i].size;
	sdc_progress_expect(total);
	sdc_run_tasks(sdc_thread_count(threads), stage->count, hash_one, &hashing);
	return hashing.status;
}

const struct sdc_staged *sdc_stage_find(const struct sdc_stage *stage, const char *name)
{
	const struct sdc_staged key = { .name = (char *)name };

	return bsearch(&key, stage->files, stage->count, sizeof(key), compare_staged);
}

const struct sdc_staged *sdc_stage_find_library(const struct sdc_stage *stage, const char *name)
{
	enum sdc_name_match best = SDC_MATCH_NONE;
	const struct sdc_staged *found = NULL;

	for (size_t i = 0; i < stage->count; i++) {
		const struct sdc_staged *file = &stage->files[i];
		const char *soname = file->dynamic.soname;
		enum sdc_name_match match;

		if (!sdc_staged_is_library(file))
			continue;
		if (soname && strcmp(soname, name) == 0)
			return file;
		match = sdc_name_match(file->name, soname, name);
		if (match > best) {
			best = match;
			found = file;
		}
	}
	return found;
}

const struct sdc_staged *sdc_stage_find_link(const struct sdc_stage *stage, const char *name)
{
	for (size_t i = 0; i < stage->count; i++) {
		const struct sdc_staged *file = &stage->files[i];

		if (file->same_as && strcmp(sdc_base_name(file->name), name) == 0)
			return sdc_stage_find_library(stage, name) ? NULL : file->same_as;
	}
	return NULL;
}

void sdc_stage_free(struct sdc_stage *stage)
{
	for (size_t i = 0; i < stage->count; i++) {
		free(stage->files[i].name);
		sdc_dynamic_free(&stage->files[i].dynamic);
	}
	free(stage->files);
	*stage = (struct sdc_stage){ 0 };
}
