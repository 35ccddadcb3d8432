#include "release/zip/remote_search.h"

#include <stdlib.h>
#include <string.h>

#include "release/zip/remote_tar.h"

/* Returned in place of an errno value once @status is set. */
#define REPORTED (-1)

struct searcher {
	const struct sdc_remote_zip *archive;
	const struct sdc_remote_search *search;
	const struct sdc_file **wanted; /* by size */
	size_t count, left;

	struct sdc_tar tar;
	enum sidecar_status status;
	int fd;
};

static int smaller_first(const void *a, const void *b)
{
	const uint64_t first = (*(const struct sdc_file *const *)a)->size;
	const uint64_t second = (*(const struct sdc_file *const *)b)->size;

	return (first > second) - (first < second);
}

static enum sidecar_status list_wanted(struct searcher *searcher)
{
	const struct sdc_registry *registry = searcher->search->registry;

	searcher->wanted = calloc(registry->file_count, sizeof(struct sdc_file *));
	if (!searcher->wanted)
		return sdc_fail_memory(searcher->archive->report);
	for (size_t i = 0; i < registry->file_count; i++) {
		if (!searcher->search->present[i])
			searcher->wanted[searcher->count++] = &registry->files[i];
	}
	searcher->left = searcher->count;
	qsort(searcher->wanted, searcher->count, sizeof(struct sdc_file *), smaller_first);
	return SIDECAR_OK;
}

static size_t first_of_size(const struct searcher *searcher, uint64_t size)
{
	size_t low = 0, high = searcher->count;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (searcher->wanted[middle]->size < size)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool *presence(const struct searcher *searcher, const struct sdc_file *file)
{
	return &searcher->search->present[file - searcher->search->registry->files];
}

/* A file of that size that is still missing, or NULL. */
static const struct sdc_file *missing_of_size(void *context, uint64_t size)
{
	const struct searcher *searcher = context;

	for (size_t i = first_of_size(searcher, size);
		i < searcher->count && searcher->wanted[i]->size == size; i++) {
		if (!*presence(searcher, searcher->wanted[i]))
			return searcher->wanted[i];
	}
	return NULL;
}

static enum sidecar_status check_written(
	const struct searcher *searcher, const struct sdc_file *file, int error)
{
	return error ? sdc_fail_errno(searcher->archive->report, error, file->name, "write it")
		     : SIDECAR_OK;
}

static enum sidecar_status begin_entry(struct searcher *searcher, const struct sdc_file *like)
{
	const struct sdc_remote_search *search = searcher->search;

	return check_written(searcher, like, search->create(search->context, &searcher->fd));
}

/* Gives the entry to each missing file that has its @hashes. */
static enum sidecar_status end_entry(
	struct searcher *searcher, const struct sdc_file *like, const struct sdc_hashes *hashes)
{
	const struct sdc_remote_search *search = searcher->search;
	enum sidecar_status status = SIDECAR_OK;
	bool again = false;

	for (size_t i = first_of_size(searcher, like->size); status == SIDECAR_OK &&
		i < searcher->count && searcher->wanted[i]->size == like->size;
		i++) {
		const struct sdc_file *file = searcher->wanted[i];

		if (*presence(searcher, file) ||
			!sdc_digest_equal(&hashes->sha256, &file->hashes.sha256))
			continue;
		status = sdc_file_check_digests(file, hashes, "", searcher->archive->report);
		if (status == SIDECAR_OK)
			status = check_written(searcher, file,
				search->keep(search->context, searcher->fd, file, again));
		*presence(searcher, file) = again = status == SIDECAR_OK;
		searcher->left--;
	}
	return status == SIDECAR_OK ? check_written(searcher, like, sdc_os_close(&searcher->fd))
				    : status;
}

static enum sidecar_status try_member(
	struct searcher *searcher, const struct sdc_remote_member *member)
{
	enum sidecar_status status = begin_entry(searcher, member->file);
	struct sdc_hashes hashes;
	const struct sdc_extraction extraction = { .fd = searcher->fd };

	if (status == SIDECAR_OK)
		status = sdc_remote_extract_unchecked(
			searcher->archive, member, &extraction, &hashes);
	return status == SIDECAR_OK ? end_entry(searcher, member->file, &hashes) : status;
}

enum sidecar_status sdc_remote_search_zip(
	const struct sdc_remote_zip *zip, const struct sdc_remote_search *search)
{
	const uint64_t allowance = 4 * sdc_registry_size(search->registry);
	struct searcher searcher = { zip, search, .fd = -1 };
	struct sdc_report unreadable = SDC_REPORT_INIT;
	struct sdc_remote_member *members = NULL;
	enum sidecar_status status = list_wanted(&searcher);
	uint64_t inflated = 0;
	size_t count = 0;

	if (status == SIDECAR_OK && searcher.left > 0)
		status = sdc_remote_list_sized(zip, search->registry, missing_of_size, &searcher,
			&members, &count, &unreadable);
	for (size_t i = 0; status == SIDECAR_OK && i < count; i++) {
		if (!missing_of_size(&searcher, members[i].file->size))
			continue;
		/* Entries can share their data, so a small zip can take days to inflate. */
		inflated += members[i].file->size;
		status = sdc_source_check_growth(
			zip, inflated, zip->size, allowance, SDC_REMOTE_FIX);
		if (status == SIDECAR_OK)
			status = try_member(&searcher, &members[i]);
	}
	if (status == SIDECAR_OK && searcher.left > 0 && unreadable.errors > 0) {
		sdc_report_pass(zip->report, SDC_ERROR, &unreadable.verdict);
		status = unreadable.verdict.status;
	}
	sdc_os_close(&searcher.fd);
	free(members);
	free(searcher.wanted);
	return status;
}

static int read_from_tar(void *context, unsigned char *buffer, size_t *size, uint64_t offset)
{
	struct searcher *searcher = context;

	(void)offset;
	searcher->status = sdc_tar_read(&searcher->tar, buffer, *size);
	return searcher->status == SIDECAR_OK ? 0 : REPORTED;
}

static int write_entry(void *context, const unsigned char *bytes, size_t size, uint64_t offset)
{
	const struct searcher *searcher = context;

	return sdc_os_write_at(searcher->fd, bytes, size, offset);
}

static enum sidecar_status try_tar_entry(struct searcher *searcher, const struct sdc_file *like)
{
	const struct sdc_stream stream = { like->size, read_from_tar, write_entry, searcher,
		searcher->archive->threads };
	enum sidecar_status status = begin_entry(searcher, like);
	struct sdc_hashes hashes;
	int error;

	if (status != SIDECAR_OK)
		return status;
	error = sdc_hash_stream(&stream, &hashes);
	status = error == REPORTED ? searcher->status : check_written(searcher, like, error);
	return status == SIDECAR_OK ? end_entry(searcher, like, &hashes) : status;
}

enum sidecar_status sdc_remote_search_tar(
	const struct sdc_remote_zip *archive, const struct sdc_remote_search *search)
{
	struct searcher searcher = { archive, search,
		.tar = { archive, .allowance = 4 * sdc_registry_size(search->registry) },
		.fd = -1 };
	enum sidecar_status status = list_wanted(&searcher);
	bool more = true;

	if (status == SIDECAR_OK)
		status = sdc_tar_open(&searcher.tar);
	while (status == SIDECAR_OK && more && searcher.left > 0) {
		const struct sdc_file *like;
		uint64_t size = 0;

		status = sdc_tar_next(&searcher.tar, &more, &size);
		if (status == SIDECAR_OK && more && (like = missing_of_size(&searcher, size)))
			status = try_tar_entry(&searcher, like);
	}
	sdc_tar_close(&searcher.tar);
	sdc_os_close(&searcher.fd);
	free(searcher.wanted);
	return status;
}
