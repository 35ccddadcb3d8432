#include "runtime/directory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/progress.h"
#include "common/workers.h"
#include "runtime/data_placement.h"
#include "runtime/diagnose.h"

/* The unit of work for a thread. Each span opens its file again, so few files are open at once. */
#define SPAN (4 * SDC_VERITY_CHUNK)

enum sidecar_status sdc_directory_open(struct sdc_directory *directory,
	const struct sdc_registry *registry, const char *path, const char *fix, unsigned threads,
	struct sdc_report *report)
{
	int error;

	*directory = (struct sdc_directory){ registry, -1, sdc_thread_count(threads), "", "" };
	snprintf(directory->path, sizeof(directory->path), "%s", path);
	if (fix)
		snprintf(directory->fix, sizeof(directory->fix), "%s", fix);
	else
		snprintf(directory->fix, sizeof(directory->fix), "unpack %s.zip into %.300s",
			registry->release, path);
	error = sdc_os_open_folder(path, false, &directory->fd);
	if (!error)
		error = sdc_os_move_high(&directory->fd);
	if (error == ENOENT || error == ENOTDIR)
		return sdc_fail(report, SIDECAR_PACKAGE_MISSING, path, "%s" SDC_FIX "%s",
			error == ENOENT ? "there is no such folder" : "is not a folder",
			directory->fix);
	return error ? sdc_fail_errno(report, error, path, "open this folder") : SIDECAR_OK;
}

void sdc_directory_close(struct sdc_directory *directory)
{
	sdc_os_close(&directory->fd);
}

static const char *describe_absence(
	const struct sdc_directory *directory, const struct sdc_file *file)
{
	char path[2 * SIDECAR_NAME_SIZE];
	struct sdc_file_info found;

	if (sdc_os_link_info(directory->fd, file->name, &found) == 0 && found.kind == SDC_LINK)
		return "is a link to nothing";
	snprintf(path, sizeof(path), "%s/%s", directory->registry->release, file->name);
	if (sdc_os_info(directory->fd, path, &found) == 0)
		return "is missing: it was unpacked one folder too deep";
	snprintf(path, sizeof(path), "%s.zip", directory->registry->release);
	if (sdc_os_info(directory->fd, path, &found) == 0)
		return "is missing, though the release's zip is in the folder";
	return "is missing";
}

enum sidecar_status sdc_directory_open_file(const struct sdc_directory *directory,
	const struct sdc_file *file, int *fd, struct sdc_report *report)
{
	struct sdc_file_info status;
	int error = sdc_os_open_regular(directory->fd, file->name, fd, &status);
	struct sdc_cause cause;

	if (error == ENOENT || error == ENOTDIR || error == EISDIR)
		return sdc_fail(report, SIDECAR_PACKAGE_INCOMPLETE, file->name, "%s" SDC_FIX "%s",
			error == EISDIR ? "is not a regular file"
					: describe_absence(directory, file),
			directory->fix);
	if (error)
		return sdc_fail_errno(report, error, file->name, "open it");
	if (status.size == file->size)
		return SIDECAR_OK;
	cause = sdc_diagnose(file, *fd, status.size);
	sdc_os_close(fd);
	return sdc_fail(report, SIDECAR_INTEGRITY_FAILED, file->name, "%s" SDC_FIX "%s", cause.text,
		directory->fix);
}

bool sdc_directory_explain(const struct sdc_directory *directory, const struct sdc_file *file,
	struct sdc_report *report)
{
	struct sdc_cause cause = { "" };
	struct sdc_file_info status;
	int fd;

	if (sdc_os_open_regular(directory->fd, file->name, &fd, &status) == 0)
		cause = sdc_diagnose(file, fd, status.size);
	sdc_os_close(&fd);
	if (cause.text[0])
		sdc_report_add(report, SDC_ERROR, SIDECAR_INTEGRITY_FAILED, file->name,
			"%s" SDC_FIX "%s", cause.text, directory->fix);
	return cause.text[0];
}

struct hash_job {
	const struct sdc_file *file;
	int copy; /* or -1 */
	const int *open_fd; /* the descriptor to read; NULL to open the file by name */
	struct sdc_digest *chunks; /* for a pin with an fs-verity digest */
	struct sdc_digest sha256; /* for a pin without one */
	_Atomic enum sidecar_status status;
};

struct batch {
	const struct sdc_directory *directory;
	struct sdc_report *report;
	struct hash_job *jobs;
	size_t count;
	size_t *first_spans; /* for each job */
	unsigned char *buffers; /* a chunk for each worker */
};

/* The copy is written from the buffer that was hashed, so a change to the file cannot get in. */
static enum sidecar_status hash_range(const struct batch *batch, struct hash_job *job, int fd,
	uint64_t at, uint64_t end, unsigned char *buffer)
{
	const struct sdc_file *file = job->file;
	struct sdc_sha256 whole;

	sdc_sha256_start(&whole);
	for (; at < end; at += SDC_VERITY_CHUNK) {
		size_t size = MIN(SDC_VERITY_CHUNK, end - at);
		int error = sdc_os_read_at(fd, buffer, size, at);

		if (error)
			return sdc_fail_errno(batch->report, error, file->name, "read it");
		if (file->has_verity) {
			sdc_verity_hash(
				buffer, size, file->size, &job->chunks[at / SDC_VERITY_CHUNK]);
		} else {
			sdc_sha256_add(&whole, buffer, size);
			sdc_progress_add(size);
		}
		error = job->copy >= 0 ? sdc_os_write_at(job->copy, buffer, size, at) : 0;
		if (error)
			return sdc_fail_errno(
				batch->report, error, file->name, "copy it to memory");
	}
	if (!file->has_verity)
		job->sha256 = sdc_sha256_end(&whole);
	return SIDECAR_OK;
}

static void hash_span(void *context, size_t span, unsigned worker)
{
	const struct batch *batch = context;
	size_t index = sdc_find_start(batch->first_spans, batch->count, span);
	struct hash_job *job = &batch->jobs[index];
	uint64_t at = (span - batch->first_spans[index]) * SPAN, size = job->file->size;
	enum sidecar_status status;
	int fd = -1;

	if (job->status != SIDECAR_OK)
		return;
	status = job->open_fd
		? SIDECAR_OK
		: sdc_directory_open_file(batch->directory, job->file, &fd, batch->report);
	if (status == SIDECAR_OK)
		status = hash_range(batch, job, job->open_fd ? *job->open_fd : fd, at,
			job->file->has_verity ? MIN(at + SPAN, size) : size,
			batch->buffers + worker * SDC_VERITY_CHUNK);
	if (status != SIDECAR_OK)
		job->status = status;
	sdc_os_close(&fd);
}

static enum sidecar_status compare_digest(const struct batch *batch, struct hash_job *job)
{
	const struct sdc_file *file = job->file;
	const struct sdc_digest *pinned =
		file->has_verity ? &file->hashes.verity : &file->hashes.sha256;
	struct sdc_digest found;

	if (job->status != SIDECAR_OK)
		return job->status;
	found = file->has_verity ? sdc_verity_end(job->chunks, file->size) : job->sha256;
	if (sdc_digest_equal(&found, pinned))
		return SIDECAR_OK;
	if (sdc_directory_explain(batch->directory, file, batch->report))
		return SIDECAR_INTEGRITY_FAILED;
	return sdc_fail(batch->report, SIDECAR_INTEGRITY_FAILED, file->name,
		"its bytes are not the pinned ones (%s %.16s..., not %.16s...)" SDC_FIX "%s",
		file->has_verity ? "fs-verity digest" : "SHA-256", sdc_hex(&found).text,
		sdc_hex(pinned).text, batch->directory->fix);
}

static enum sidecar_status run_jobs(const struct sdc_directory *directory, struct hash_job *jobs,
	size_t count, struct sdc_report *report)
{
	struct batch batch = { directory, report, jobs, count, calloc(count + 1, sizeof(size_t)),
		NULL };
	enum sidecar_status status = SIDECAR_OK;
	size_t spans = 0, chunk_count = 0;
	struct sdc_digest *chunks;

	if (!batch.first_spans)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < count; i++) {
		const struct sdc_file *file = jobs[i].file;

		batch.first_spans[i] = spans;
		spans += file->has_verity && file->size > 0 ? DIV_ROUND_UP(file->size, SPAN) : 1;
		chunk_count += sdc_verity_chunks(file->size);
	}
	chunks = calloc(chunk_count + 1, sizeof(*chunks));
	batch.buffers = sdc_buffer(MIN(directory->threads, spans) * SDC_VERITY_CHUNK);
	if (!chunks || !batch.buffers) {
		status = sdc_fail_memory(report);
		goto done;
	}
	for (size_t i = 0, used = 0; i < count; used += sdc_verity_chunks(jobs[i++].file->size))
		jobs[i].chunks = chunks + used;
	sdc_run_tasks(directory->threads, spans, hash_span, &batch);
	for (size_t i = 0; i < count; i++)
		status = sdc_worse(status, compare_digest(&batch, &jobs[i]));
done:
	free(batch.buffers);
	free(batch.first_spans);
	free(chunks);
	return status;
}

enum sidecar_status sdc_directory_check_sizes(
	const struct sdc_directory *directory, struct sdc_report *report)
{
	const struct sdc_registry *registry = directory->registry;
	struct hash_job *jobs = calloc(registry->file_count, sizeof(*jobs));
	enum sidecar_status status = SIDECAR_OK;
	size_t present = 0;

	if (!jobs)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->file_count; i++) {
		int fd = -1;

		status = sdc_worse(status,
			sdc_directory_open_file(directory, &registry->files[i], &fd, report));
		if (fd >= 0)
			jobs[present++] =
				(struct hash_job){ .file = &registry->files[i], .copy = -1 };
		sdc_os_close(&fd);
	}
	if (status != SIDECAR_OK)
		status = sdc_worse(status, run_jobs(directory, jobs, present, report));
	free(jobs);
	return status;
}

static struct hash_job job_for(
	const struct sdc_file *file, const struct sdc_copies *copies, bool in_place)
{
	size_t index = (size_t)(file - copies->registry->files);
	struct hash_job job = { .file = file, .copy = -1 };

	if (sdc_copies_is_needed(copies, file) && in_place)
		job.open_fd = &copies->libraries[file->order];
	else if (file->library)
		job.copy = sdc_copies_target(copies, file);
	else if (copies->large_files && copies->large_files[index] >= 0)
		job.open_fd = &copies->large_files[index];
	return job;
}

enum sidecar_status sdc_directory_hash_and_copy(const struct sdc_directory *directory,
	const struct sdc_copies *copies, bool in_place, struct sdc_report *report)
{
	const struct sdc_registry *registry = directory->registry;
	struct hash_job *jobs = calloc(registry->file_count, sizeof(*jobs));
	enum sidecar_status status;

	if (!jobs)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->file_count; i++)
		jobs[i] = copies ? job_for(&registry->files[i], copies, in_place)
				 : (struct hash_job){ .file = &registry->files[i], .copy = -1 };
	status = run_jobs(directory, jobs, registry->file_count, report);
	free(jobs);
	return status;
}

enum sidecar_status sdc_directory_check_bytes(
	const struct sdc_directory *directory, struct sdc_report *report)
{
	return sdc_directory_hash_and_copy(directory, NULL, false, report);
}

enum sidecar_status sdc_directory_check_descriptor(const struct sdc_directory *directory,
	const struct sdc_file *file, int fd, int copy, struct sdc_report *report)
{
	struct hash_job job = { .file = file, .copy = copy, .open_fd = &fd };

	return run_jobs(directory, &job, 1, report);
}

static enum sidecar_status open_for_keeping(const struct sdc_directory *directory,
	const struct sdc_file *file, int *fd, struct sdc_report *report)
{
	enum sidecar_status status = sdc_directory_open_file(directory, file, fd, report);
	int error = status == SIDECAR_OK ? sdc_os_move_high(fd) : 0;

	return error ? sdc_fail_errno(report, error, file->name, "open it") : status;
}

enum sidecar_status sdc_directory_open_libraries(
	const struct sdc_directory *directory, struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_registry *registry = directory->registry;
	enum sidecar_status status = SIDECAR_OK;

	if (!copies->libraries)
		copies->libraries = sdc_descriptors_make(registry->library_count);
	if (!copies->libraries)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->library_count; i++) {
		if (sdc_copies_is_needed(copies, registry->libraries[i]))
			status = sdc_worse(status,
				open_for_keeping(directory, registry->libraries[i],
					&copies->libraries[i], report));
	}
	return status;
}

enum sidecar_status sdc_directory_open_large_files(
	const struct sdc_directory *directory, struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_registry *registry = directory->registry;
	enum sdc_placement *layout = sdc_placements_make(registry);
	enum sidecar_status status = SIDECAR_OK;

	copies->large_files = sdc_descriptors_make(registry->file_count);
	if (!layout || !copies->large_files)
		status = sdc_fail_memory(report);
	for (size_t i = 0; status == SIDECAR_OK && i < registry->file_count; i++) {
		if (layout[i] == SDC_AS_INSTALLED)
			status = open_for_keeping(
				directory, &registry->files[i], &copies->large_files[i], report);
	}
	free(layout);
	return status;
}

static enum sidecar_status fetch(
	void *directory, const struct sdc_file *file, int copy, struct sdc_report *report)
{
	struct hash_job job = { .file = file, .copy = copy };

	return run_jobs(directory, &job, 1, report);
}

struct sdc_copies sdc_directory_copies(
	struct sdc_directory *directory, const struct sdc_registry *registry)
{
	return (struct sdc_copies){ registry, .fetch = fetch, .source = directory };
}
