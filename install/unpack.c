/*
 * There are two ways to unpack. A zip with exactly the layout that `pack` writes is unpacked on all
 * cores. Any other zip or tar archive is read entry by entry, and accepted if it has the right
 * files.
 */
#include "install/unpack.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/sniff.h"
#include "common/workers.h"
#include "install/record.h"
#include "release/zip/damage.h"
#include "release/zip/entries.h"

#define GZIP_MAGIC "\x1f\x8b"

struct unpacker {
	const struct sdc_registry *registry;
	struct sdc_report *report;
	const char *path;
	int folder;
	char fix[SIDECAR_NAME_SIZE + 32];
	struct sdc_container container;
	const struct sdc_file **by_size;
	struct sdc_entries entries; /* its @matches hold the results of either way */
};

enum sidecar_status sdc_install_source_open(
	struct sdc_install_source *input, const char *path, struct sdc_report *report)
{
	bool standard = strcmp(path, "-") == 0;
	struct sdc_file_info info;
	int error;

	input->name = standard ? "standard input" : path;
	if (!standard)
		return sdc_open_input(path, &input->fd, &input->size, report);
	if (sdc_os_is_terminal(stdin))
		return sdc_fail(report, SIDECAR_USAGE, input->name,
			"is a terminal" SDC_FIX "pipe the archive in, or name it");
	error = sdc_os_open_input(&input->fd);
	if (!error)
		error = sdc_os_open_info(input->fd, &info);
	if (error)
		return sdc_fail_errno(report, error, input->name, "read it");
	input->stream = info.kind != SDC_REGULAR_FILE;
	input->size = input->stream ? 0 : info.size;
	return SIDECAR_OK;
}

/* Creates an empty scratch file in place of any earlier one. Returns 0 or an errno value. */
static int create_scratch(void *context, int *fd)
{
	const struct unpacker *unpacker = context;

	sdc_os_remove(unpacker->folder, SDC_SCRATCH_NAME);
	return sdc_os_create(unpacker->folder, SDC_SCRATCH_NAME, 0644, fd);
}

/* A zip is read from its end, so input from a pipe is first saved to an unlinked file. */
static enum sidecar_status save_stream(struct unpacker *unpacker, struct sdc_install_source *input)
{
	int saved = -1, error = create_scratch(unpacker, &saved);
	uint64_t limit = sdc_container_size_limit(unpacker->registry);
	char buffer[64 * KIB];
	size_t got = 1;

	sdc_os_remove(unpacker->folder, SDC_SCRATCH_NAME);
	while (!error && got > 0 && input->size <= limit) {
		error = sdc_os_read(input->fd, buffer, sizeof(buffer), &got);
		if (!error)
			error = sdc_os_write_at(saved, buffer, got, input->size);
		input->size += got;
	}
	sdc_os_close(&input->fd);
	input->fd = saved;
	if (error)
		return sdc_fail_errno(unpacker->report, error, input->name, "save it");
	if (input->size > limit)
		return sdc_fail(unpacker->report, SIDECAR_LIMIT_EXCEEDED, input->name,
			"goes on past %" PRIu64 " bytes, far more than the package" SDC_FIX "%s",
			limit, unpacker->fix);
	return SIDECAR_OK;
}

static int make_folder_for(const struct unpacker *unpacker, const struct sdc_file *file)
{
	char path[SDC_PATH_MAX];
	int length = (int)(sdc_base_name(file->name) - file->name);

	if (length == 0)
		return 0;
	if (snprintf(path, sizeof(path), "%s/%.*s", unpacker->path, length - 1, file->name) >=
		SDC_PATH_MAX)
		return ENAMETOOLONG;
	return sdc_make_folders(path);
}

static void unpack_member(void *context, size_t task, unsigned worker)
{
	const struct unpacker *unpacker = context;
	const struct sdc_file *file = unpacker->by_size[task];
	struct sdc_entry_match *result =
		&unpacker->entries.matches[file - unpacker->registry->files];
	int fd = -1, error = make_folder_for(unpacker, file);

	(void)worker;
	result->seen = true;
	if (!error)
		error = sdc_os_create(unpacker->folder, file->name, file->mode, &fd);
	if (!error) {
		sdc_member_read(&unpacker->container, file, fd, &result->outcome);
		error = sdc_os_close(&fd);
	}
	if (!result->outcome.error)
		result->outcome.error = error;
}

/* Lets everyone who may read the file run it. This keeps the effect of the umask. */
static int make_executable(int fd)
{
	struct sdc_file_info info;
	int error = sdc_os_open_info(fd, &info);

	return error ? error : sdc_os_set_mode(fd, (info.mode & 0777) | (info.mode & 0444) >> 2);
}

/* Gives the scratch file, open as @fd, the name and mode of @file. Returns 0 or an errno value. */
static int rename_scratch(void *context, int fd, const struct sdc_file *file)
{
	const struct unpacker *unpacker = context;
	int error = make_folder_for(unpacker, file);

	if (!error && file->mode == 0755)
		error = make_executable(fd);
	return error ? error : sdc_os_rename(unpacker->folder, SDC_SCRATCH_NAME, file->name);
}

static enum sidecar_status unpack_members(struct unpacker *unpacker, unsigned threads)
{
	size_t count = unpacker->registry->file_count;

	unpacker->entries.matches = calloc(count, sizeof(*unpacker->entries.matches));
	if (!unpacker->entries.matches)
		return sdc_fail_memory(unpacker->report);
	sdc_run_tasks(sdc_thread_count(threads), count, unpack_member, unpacker);
	return SIDECAR_OK;
}

/* Unpacks a repacked archive. If it is unreadable or has none of the files, this reports why. */
static enum sidecar_status unpack_entries(
	struct unpacker *unpacker, const struct sdc_install_source *input)
{
	const struct sdc_entries *entries = &unpacker->entries;
	enum sidecar_status status =
		sdc_entries_match(&unpacker->entries, &unpacker->container, unpacker->report);
	struct sdc_cause cause = { "" };
	char start[2];

	sdc_os_remove(unpacker->folder, SDC_SCRATCH_NAME);
	if (status != SIDECAR_OK || (entries->seen > 0 && !entries->broken[0]))
		return status;
	if (!entries->broken[0])
		cause = sdc_diagnose_nested_zip(input->fd, input->size, NULL);
	if (cause.text[0])
		return sdc_fail(unpacker->report, SIDECAR_INTEGRITY_FAILED, input->name,
			"%s" SDC_FIX "unpack it once, and install that", cause.text);
	if (!entries->broken[0])
		return SIDECAR_OK;
	if (entries->seen + entries->others == 0 &&
		(sdc_os_read_at(input->fd, start, 2, 0) != 0 || memcmp(start, GZIP_MAGIC, 2) != 0))
		cause = sdc_diagnose_zip(input->fd, input->size, input->name, 0);
	if (cause.text[0])
		return sdc_fail(unpacker->report, SIDECAR_INTEGRITY_FAILED, input->name,
			"%s" SDC_FIX "%s", cause.text, unpacker->fix);
	return sdc_fail(unpacker->report, SIDECAR_INTEGRITY_FAILED, input->name,
		"its %" PRIu64 " bytes are no whole zip or tar.gz archive (%s)" SDC_FIX "%s",
		input->size, entries->broken, unpacker->fix);
}

static enum sidecar_status check_file(const struct unpacker *unpacker, const struct sdc_file *file)
{
	const struct sdc_entry_match *match =
		&unpacker->entries.matches[file - unpacker->registry->files];

	if (!match->seen)
		return sdc_fail(unpacker->report, SIDECAR_PACKAGE_INCOMPLETE, file->name,
			"is missing from the archive" SDC_FIX "%s", unpacker->fix);
	if (match->cause)
		return sdc_fail(unpacker->report, SIDECAR_INTEGRITY_FAILED, file->name,
			"%s" SDC_FIX "%s", match->cause, unpacker->fix);
	return sdc_member_check(file, &match->outcome, unpacker->fix, unpacker->report);
}

static void note_repacked(const struct unpacker *unpacker, const struct sdc_install_source *input)
{
	const char *what = sdc_sniff_file(input->fd, input->size);

	sdc_note(unpacker->report, input->name,
		"%s, but every file of the package in it is intact (entries left out: %zu)",
		what && strcmp(what, SDC_SAVED_HTTP) == 0 ? "is " SDC_SAVED_HTTP : "was repacked",
		unpacker->entries.others);
}

static enum sidecar_status unpack(
	struct unpacker *unpacker, struct sdc_install_source *input, unsigned threads)
{
	const struct sdc_registry *registry = unpacker->registry;
	struct sdc_container *container = &unpacker->container;
	enum sidecar_status status = input->stream ? save_stream(unpacker, input) : SIDECAR_OK;
	int error;

	container->fd = input->fd;
	container->size = input->size;
	if (status == SIDECAR_OK)
		status = sdc_container_compare(container, unpacker->report);
	if (status == SIDECAR_OK && container->exact)
		status = unpack_members(unpacker, threads);
	else if (status == SIDECAR_OK)
		status = unpack_entries(unpacker, input);
	if (status != SIDECAR_OK)
		return status;
	for (size_t i = 0; i < registry->file_count; i++)
		status = sdc_worse(status, check_file(unpacker, &registry->files[i]));
	/* Flush the file system once: flushing each of 10,000 files would take a minute. */
	error = status == SIDECAR_OK ? sdc_os_flush_all(unpacker->folder) : 0;
	if (error)
		status = sdc_fail_errno(unpacker->report, error, unpacker->path, "write to it");
	if (status == SIDECAR_OK && !container->exact)
		note_repacked(unpacker, input);
	return status;
}

enum sidecar_status sdc_unpack(const struct sdc_registry *registry,
	struct sdc_install_source *input, const char *folder, unsigned threads,
	struct sdc_report *report)
{
	struct unpacker unpacker = {
		registry, report, folder, -1, .container = { registry, input->name, .fd = -1 },
		.entries = { registry, create_scratch, rename_scratch, &unpacker, .matches = NULL }
	};
	int error = sdc_os_open_folder(folder, true, &unpacker.folder);
	enum sidecar_status status;

	if (error)
		return sdc_fail_errno(report, error, folder, "open this folder");
	snprintf(unpacker.fix, sizeof(unpacker.fix), "download %s.zip again", registry->release);
	unpacker.container.members = sdc_zip_members(registry);
	unpacker.by_size = sdc_members_by_size(registry);
	if (unpacker.container.members && unpacker.by_size)
		status = unpack(&unpacker, input, threads);
	else
		status = sdc_fail_memory(report);
	sdc_entries_free(&unpacker.entries);
	free(unpacker.by_size);
	free(unpacker.container.members);
	sdc_os_close(&unpacker.folder);
	return status;
}
