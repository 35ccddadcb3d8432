/*
 * libarchive returns members in the order of their offsets, not the central directory's order, so
 * the entries are sorted to match.
 */
#include "verify/diff/unpack.h"

#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

#include "binary/elf.h"
#include "binary/pe.h"
#include "common/scratch.h"
#include "release/zip/reader.h"
#include "verify/diff/parts.h"

#define ENCRYPTED 1

struct member_pass {
	struct sdc_archive *archive;
	struct sdc_report *report;
	struct sdc_reader reader;
	struct archive_entry *header; /* NULL if libarchive rejected this member's header */
	int scratch;
	unsigned char buffer[64 * KIB];
};

typedef enum sidecar_status visit_fn(struct member_pass *pass, struct sdc_zip_entry *entry);

static int compare_offsets(const void *a, const void *b)
{
	uint64_t first = (*(struct sdc_zip_entry *const *)a)->offset;
	uint64_t second = (*(struct sdc_zip_entry *const *)b)->offset;

	return (first > second) - (first < second);
}

static enum sidecar_status refuse(
	struct member_pass *pass, const struct sdc_zip_entry *entry, const char *cause)
{
	if (pass->reader.error)
		return sdc_fail_errno(
			pass->report, pass->reader.error, pass->archive->path, "read it");
	return sdc_fail(pass->report, SIDECAR_UNREADABLE_INPUT, pass->archive->path,
		"cannot read the member %.300s (%.*s)" SDC_FIX
		"fetch the archive again, or repack it",
		entry->name, (int)strcspn(cause, "\n"), cause);
}

static enum sidecar_status hash_member(struct member_pass *pass, struct sdc_zip_entry *entry)
{
	const char *link = pass->header ? archive_entry_symlink(pass->header) : NULL;
	struct sdc_sha256 hash;
	uint64_t size = link ? strlen(link) : 0;
	la_ssize_t got;

	if (entry->flags & ENCRYPTED)
		return refuse(pass, entry, "it is encrypted");
	if (!pass->header)
		return refuse(pass, entry, sdc_reader_error_text(&pass->reader));
	sdc_sha256_start(&hash);
	/* libarchive reads a link's target as part of its header. */
	if (link)
		sdc_sha256_add(&hash, link, size);
	while ((got = archive_read_data(pass->reader.archive, pass->buffer, sizeof(pass->buffer))) >
		0) {
		entry->is_binary |= size == 0 &&
			(sdc_elf_has_magic(pass->buffer, (size_t)got) ||
				sdc_pe_has_magic(pass->buffer, (size_t)got));
		sdc_sha256_add(&hash, pass->buffer, (size_t)got);
		size += (uint64_t)got;
		if (size > entry->size)
			break;
	}
	if (got < 0)
		return refuse(pass, entry, sdc_reader_error_text(&pass->reader));
	if (size != entry->size || !sdc_archive_hash_stored(pass->archive, entry))
		return refuse(pass, entry, "its size is not the one in the directory");
	entry->contents = sdc_sha256_end(&hash);
	entry->readable = true;
	return SIDECAR_OK;
}

static enum sidecar_status read_member_parts(struct member_pass *pass, struct sdc_zip_entry *entry)
{
	uint64_t size = 0;
	la_ssize_t got = 0;
	int error;

	if (!entry->parts)
		return SIDECAR_OK;
	error = sdc_os_resize(pass->scratch, 0);
	while (!error && size <= entry->size &&
		(got = archive_read_data(
			 pass->reader.archive, pass->buffer, sizeof(pass->buffer))) > 0) {
		error = sdc_os_write_at(pass->scratch, pass->buffer, (size_t)got, size);
		size += (uint64_t)got;
	}
	if (error)
		return sdc_fail_errno(pass->report, error, entry->name, "unpack it under $TMPDIR");
	if (got < 0 || size != entry->size)
		return refuse(pass, entry, "it changed while it was being read");
	return sdc_parts_read(
		pass->scratch, size, pass->archive->path, entry->name, entry->parts, pass->report);
}

static enum sidecar_status each_member(struct member_pass *pass, visit_fn *visit)
{
	const struct sdc_archive *archive = pass->archive;
	struct sdc_zip_entry **sorted = sdc_archive_sorted(archive, compare_offsets);
	enum sidecar_status status = SIDECAR_OK;
	bool more;

	if (!sorted)
		return sdc_fail_memory(pass->report);
	/*
	 * Leave out data around the zip: libarchive looks for the end record only in the last 16
	 * KiB.
	 */
	more = sdc_reader_open(&pass->reader, SDC_BY_DIRECTORY, archive->fd, archive->prefix,
		archive->end - archive->prefix);
	for (size_t i = 0; i < archive->count; i++) {
		int result = ARCHIVE_FATAL;

		if (i > 0 && sorted[i]->offset == sorted[i - 1]->offset) {
			status = refuse(pass, sorted[i], "it shares its data with another");
			continue;
		}
		if (more)
			result = archive_read_next_header(pass->reader.archive, &pass->header);
		more = result != ARCHIVE_FATAL && result != ARCHIVE_EOF;
		if (result != ARCHIVE_OK && result != ARCHIVE_WARN)
			pass->header = NULL;
		status = sdc_worse(status, visit(pass, sorted[i]));
		if (!more && i + 1 < archive->count) {
			status = sdc_worse(status,
				refuse(pass, sorted[i + 1],
					"nor any after it, as the reader has lost its place"));
			break;
		}
	}
	sdc_reader_close(&pass->reader);
	free(sorted);
	return status;
}

enum sidecar_status sdc_archive_hash(struct sdc_archive *archive, struct sdc_report *report)
{
	return each_member(
		&(struct member_pass){ .archive = archive, .report = report }, hash_member);
}

enum sidecar_status sdc_archive_read_parts(struct sdc_archive *archive, struct sdc_report *report)
{
	struct member_pass pass = { .archive = archive, .report = report, .scratch = -1 };
	char folder[SDC_PATH_MAX], path[SDC_PATH_MAX];
	enum sidecar_status status = sdc_scratch_make(folder, report);
	int error = 0;

	if (status == SIDECAR_OK)
		status = sdc_join_path(path, folder, "member", report);
	if (status == SIDECAR_OK)
		error = sdc_os_create(SDC_WORKING_FOLDER, path, 0600, &pass.scratch);
	if (error)
		status = sdc_fail_errno(report, error, path, "create it");
	/* Remove the name at once, so that the file disappears however the process ends. */
	sdc_scratch_remove(folder);
	if (status == SIDECAR_OK)
		status = each_member(&pass, read_member_parts);
	sdc_os_close(&pass.scratch);
	return status;
}
