/* Recognizes truncated downloads, error pages, and zips that a CI system has zipped again. */
#include "release/zip/damage.h"

#include <archive_entry.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "common/file.h"
#include "common/sniff.h"
#include "release/zip/reader.h"

#define END_SIZE 22
#define MAX_COMMENT_SIZE 0xffff

/* An archive around a release has only a few entries, so the search can stop early. */
#define MAX_ENTRIES_SEARCHED 1000

static bool lacks_end_record(int fd, uint64_t size)
{
	char tail[END_SIZE + MAX_COMMENT_SIZE];
	size_t length = MIN(size, sizeof(tail));

	return length < END_SIZE ||
		(sdc_os_read_at(fd, tail, length, size - length) == 0 &&
			!memmem(tail, length - END_SIZE + 4, "PK\5\6", 4));
}

struct sdc_cause sdc_diagnose_zip(int fd, uint64_t size, uint64_t expected)
{
	struct sdc_cause cause = { "" };
	char start[4];
	size_t length = MIN(size, sizeof(start));
	const char *what;

	if (sdc_os_read_at(fd, start, length, 0) != 0 || !lacks_end_record(fd, size))
		return cause;
	if (size == 0 || memcmp(start, "PK\3\4", length) != 0) {
		what = sdc_sniff_file(fd, size);
		snprintf(cause.text, sizeof(cause.text), "is no zip archive%s%s",
			what ? ": it is " : "", what ? what : "");
	} else if (size < expected) {
		snprintf(cause.text, sizeof(cause.text),
			"is truncated: %" PRIu64 " of %" PRIu64 " bytes", size, expected);
	} else if (expected == 0) {
		snprintf(cause.text, sizeof(cause.text),
			"is truncated: it stops after %" PRIu64
			" bytes, without a zip's end record",
			size);
	}
	return cause;
}

struct sdc_cause sdc_diagnose_nested_zip(int fd, uint64_t size, const char *name)
{
	struct sdc_cause cause = { "" };
	struct archive_entry *entry;
	struct sdc_reader reader;
	size_t left =
		sdc_reader_open(&reader, SDC_ANY_ARCHIVE, fd, 0, size) ? MAX_ENTRIES_SEARCHED : 0;

	for (; left > 0 && !cause.text[0] && sdc_reader_next(&reader, &entry) > 0; left--) {
		const char *inner = archive_entry_pathname(entry);

		if (inner && !sdc_starts_with(inner, "__MACOSX/") &&
			(name ? strcmp(sdc_base_name(inner), name) == 0
			      : sdc_ends_with(inner, ".zip")))
			snprintf(cause.text, sizeof(cause.text),
				"is a wrapper, as CI artifact uploads make: the release is inside "
				"this archive, as %.255s",
				inner);
	}
	sdc_reader_close(&reader);
	return cause;
}
