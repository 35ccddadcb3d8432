/* The functions of directory.h that hash files, on several threads. */
#include "runtime/check/directory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "common/progress.h"
#include "common/workers.h"

/* The unit of work for a thread. Each span opens its file again, so few files are open at once. */
#define SPAN SDC_HUGE_PAGE

struct hash_job {
	const struct sdc_file *file;
	int copy; /* or -1 */
	const int *open_fd; /* the descriptor to read; NULL to open the file by name */
	struct sdc_huge_pages *pages; /* of @copy; may be NULL */
	const int *shared_copy; /* to compare with; may be NULL */
	atomic_bool differs; /* from the shared copy */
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

static bool file_has(int fd, const unsigned char *bytes, size_t size, uint64_t offset)
{
	_Alignas(SDC_BUFFER_ALIGNMENT) unsigned char piece[32 * KIB];

	for (size_t at = 0; at < size; at += sizeof(piece)) {
		size_t length = MIN(sizeof(piece), size - at);

		if (sdc_os_read_at(fd, piece, length, offset + at) != 0 ||
			memcmp(piece, bytes + at, length) != 0)
			return false;
	}
	return true;
}

/* @whole is the running hash of a file whose pin has no fs-verity digest. */
static void hash_chunk(const struct batch *batch, struct hash_job *job, struct sdc_sha256 *whole,
	const unsigned char *bytes, size_t size, uint64_t at)
{
	if (job->file->has_verity) {
		sdc_verity_hash(bytes, size, job->file->size, &job->chunks[at / SDC_VERITY_CHUNK]);
	} else {
		sdc_sha256_add(whole, bytes, size);
		sdc_progress_add(size);
	}
	if (job->shared_copy && !file_has(*job->shared_copy, bytes, size, at))
		job->differs = true;
	if (batch->directory->monitor)
		batch->directory->monitor->hashed_bytes += size;
}

/*
 * The file is read once. The copy is those very bytes, or is written from them, so a change to the
 * file cannot get in.
 */
static enum sidecar_status hash_range(const struct batch *batch, struct hash_job *job, int fd,
	uint64_t start, uint64_t end, unsigned char *buffer)
{
	const struct sdc_file *file = job->file;
	unsigned char *page = job->pages && end - start == SDC_HUGE_PAGE
		? sdc_huge_pages_get(job->pages, file, start)
		: NULL;
	struct sdc_sha256 whole;

	sdc_sha256_start(&whole);
	for (uint64_t at = start; at < end; at += SDC_VERITY_CHUNK) {
		unsigned char *bytes = page ? page + (at - start) : buffer;
		size_t size = MIN(SDC_VERITY_CHUNK, end - at);
		int error = sdc_is_cancelled(batch->directory->monitor)
			? ECANCELED
			: sdc_os_read_at(fd, bytes, size, at);

		if (error)
			return sdc_fail_errno(batch->report, error, file->name, "read it");
		hash_chunk(batch, job, &whole, bytes, size, at);
		error = job->copy >= 0 && !page ? sdc_os_write_at(job->copy, bytes, size, at) : 0;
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
	const struct sdc_file *file, const struct sdc_copies *copies, struct sdc_huge_pages *pages)
{
	size_t index = (size_t)(file - copies->registry->files);
	struct hash_job job = { .file = file, .copy = -1 };

	if (sdc_copies_is_needed(copies, file) && !pages)
		job.open_fd = &copies->libraries[file->order];
	else if (sdc_copies_is_shared(copies, file))
		job.shared_copy = &copies->libraries[file->order];
	else if (file->library)
		job.copy = sdc_copies_target(copies, file);
	else if (copies->large_files && copies->large_files[index] >= 0)
		job.open_fd = &copies->large_files[index];
	job.pages = job.copy >= 0 ? pages : NULL;
	return job;
}

enum sidecar_status sdc_directory_hash_and_copy(const struct sdc_directory *directory,
	const struct sdc_copies *copies, struct sdc_huge_pages *pages, struct sdc_report *report)
{
	const struct sdc_registry *registry = directory->registry;
	struct hash_job *jobs = calloc(registry->file_count, sizeof(*jobs));
	enum sidecar_status status;

	if (!jobs)
		return sdc_fail_memory(report);
	for (size_t i = 0; i < registry->file_count; i++)
		jobs[i] = copies ? job_for(&registry->files[i], copies, pages)
				 : (struct hash_job){ .file = &registry->files[i], .copy = -1 };
	status = run_jobs(directory, jobs, registry->file_count, report);
	for (size_t i = 0; copies && i < registry->file_count; i++) {
		if (jobs[i].differs)
			copies->origins[registry->files[i].order] = SDC_WRONG_COPY;
	}
	free(jobs);
	return status;
}

enum sidecar_status sdc_directory_check_bytes(
	const struct sdc_directory *directory, struct sdc_report *report)
{
	return sdc_directory_hash_and_copy(directory, NULL, NULL, report);
}

enum sidecar_status sdc_directory_check_descriptor(const struct sdc_directory *directory,
	const struct sdc_file *file, int fd, int copy, struct sdc_report *report)
{
	struct hash_job job = { .file = file, .copy = copy, .open_fd = &fd };

	return run_jobs(directory, &job, 1, report);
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
