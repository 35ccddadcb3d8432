/* Finds a registry's files in an archive that `pack` did not write. */
#include "release/zip/entries.h"

#include <archive_entry.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "runtime/check/diagnose.h"

/* A wrong entry is read into memory to explain what is wrong with it, up to this size. */
#define MAX_DIAGNOSED_SIZE (256 * MIB)

/*
 * Returns the next file, not yet found intact, that an entry called *name could be; or NULL. Each
 * step drops one leading folder from *name, so "a/b/c" is tried as "a/b/c", "b/c" and "c".
 */
static const struct sdc_file *next_candidate(const struct sdc_entries *entries, const char **name)
{
	while (*name) {
		const struct sdc_file *file = sdc_registry_file(entries->registry, *name);

		*name = strchr(*name, '/');
		*name = *name ? *name + 1 : NULL;
		if (file && !entries->matches[file - entries->registry->files].intact)
			return file;
	}
	return NULL;
}

struct archive_item {
	uint64_t size;
	bool regular, was_read;
	int fd; /* a file with its contents, or -1 */
	struct sdc_member_outcome outcome;
};

static bool any_candidate_has_size(
	const struct sdc_entries *entries, const char *name, uint64_t size)
{
	for (const struct sdc_file *file; (file = next_candidate(entries, &name));) {
		if (file->size == size)
			return true;
	}
	return false;
}

static void read_entry(struct sdc_entries *entries, struct sdc_reader *reader, bool may_match,
	struct archive_item *entry)
{
	if (!may_match && entry->size > MAX_DIAGNOSED_SIZE)
		return;
	entries->budget -= MIN(entry->size, entries->budget);
	if (may_match && entries->create) {
		entry->outcome.error = entries->create(entries->context, &entry->fd);
	} else if (entry->size <= MAX_DIAGNOSED_SIZE) {
		entry->outcome.error = sdc_os_memory_file("entry", NULL, 0, false, &entry->fd);
	}
	if (!entry->outcome.error)
		sdc_entry_read(reader, entry->size, entry->fd, &entry->outcome);
	entry->was_read = !entry->outcome.error && !entry->outcome.damage[0];
}

/* Records whether @entry is @file, or else how it differs. Returns 0 or ENOMEM. */
static int compare_with_file(
	struct sdc_entries *entries, const struct archive_item *entry, const struct sdc_file *file)
{
	struct sdc_entry_match *match = &entries->matches[file - entries->registry->files];
	bool same_size = entry->regular && entry->size == file->size;
	struct sdc_cause cause = { "is a link or a device in the archive, not a regular file" };

	entries->seen += !match->seen;
	free(match->cause);
	*match = (struct sdc_entry_match){ .seen = true, .outcome = entry->outcome };
	match->intact = same_size && entry->was_read &&
		sdc_digest_equal(&entry->outcome.hashes.sha256, &file->hashes.sha256);
	entries->intact += match->intact;
	if (match->intact && entries->keep)
		match->outcome.error = entries->keep(entries->context, entry->fd, file);
	if (match->intact || (same_size && !entry->was_read))
		return 0;
	if (entry->regular)
		cause = sdc_diagnose(file, entry->was_read ? entry->fd : -1, entry->size);
	match->cause = cause.text[0] ? strdup(cause.text) : NULL;
	return cause.text[0] && !match->cause ? ENOMEM : 0;
}

/* Reads the entry once. Its hash decides which of the candidate files it is. */
static int match_entry(
	struct sdc_entries *entries, struct sdc_reader *reader, struct archive_entry *header)
{
	const char *name = archive_entry_pathname(header), *rest = name;
	struct archive_item entry = { (uint64_t)archive_entry_size(header), .fd = -1,
		.regular = archive_entry_filetype(header) == AE_IFREG };
	size_t intact = entries->intact;
	const struct sdc_file *file;
	int error = 0;

	if (archive_entry_filetype(header) == AE_IFDIR)
		return 0;
	if (entry.regular && next_candidate(entries, &rest))
		read_entry(
			entries, reader, any_candidate_has_size(entries, name, entry.size), &entry);
	while (!error && entries->intact == intact && (file = next_candidate(entries, &name)))
		error = compare_with_file(entries, &entry, file);
	entries->others += entries->intact == intact;
	sdc_os_close(&entry.fd);
	return error;
}

enum sidecar_status sdc_entries_match(
	struct sdc_entries *entries, const struct sdc_container *archive, struct sdc_report *report)
{
	const struct sdc_registry *registry = entries->registry;
	struct archive_entry *header;
	struct sdc_reader reader;
	int more, error = 0;

	entries->matches = calloc(registry->file_count, sizeof(*entries->matches));
	if (!entries->matches)
		return sdc_fail_memory(report);
	/* Limit the work: entries can share data, so a small zip can take days to inflate. */
	entries->budget = sdc_container_size_limit(registry);
	more = sdc_reader_open(&reader, SDC_ANY_ARCHIVE, archive->fd, 0, archive->size) ? 1 : -1;
	while (more > 0 && !error && entries->budget > 0 &&
		(more = sdc_reader_next(&reader, &header)) > 0)
		error = match_entry(entries, &reader, header);
	if (more < 0) {
		snprintf(entries->broken, sizeof(entries->broken), "%s",
			sdc_reader_error_text(&reader));
		error = reader.error;
	}
	sdc_reader_close(&reader);
	if (error)
		return sdc_fail_errno(report, error, archive->name, "read it");
	if (entries->budget == 0)
		return sdc_fail(report, SIDECAR_LIMIT_EXCEEDED, archive->name,
			"unpacks to far more than the package" SDC_FIX
			"use %s.zip as it was released",
			registry->release);
	return SIDECAR_OK;
}

void sdc_entries_free(struct sdc_entries *entries)
{
	for (size_t i = 0; entries->matches && i < entries->registry->file_count; i++)
		free(entries->matches[i].cause);
	free(entries->matches);
	entries->matches = NULL;
}
