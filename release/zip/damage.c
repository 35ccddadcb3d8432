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

enum zip_end { END_MISSING, END_OF_WHOLE, END_OF_LAST_PART };

static enum zip_end find_end_record(int fd, uint64_t size)
{
	unsigned char tail[END_SIZE + MAX_COMMENT_SIZE];
	size_t length = MIN(size, sizeof(tail));

	if (length < END_SIZE)
		return END_MISSING;
	/* The caller reports a file that cannot be read. */
	if (sdc_os_read_at(fd, tail, length, size - length) != 0)
		return END_OF_WHOLE;
	for (size_t at = length - END_SIZE + 1; at-- > 0;) {
		/* The number of this part. With Zip64 it may be 0xffff, and stand elsewhere. */
		uint64_t part = sdc_get_le(tail + at + 4, 2);

		if (memcmp(tail + at, "PK\5\6", 4) == 0)
			return part == 0 || part == 0xffff ? END_OF_WHOLE : END_OF_LAST_PART;
	}
	return END_MISSING;
}

struct sdc_cause sdc_diagnose_zip(int fd, uint64_t size, const char *name, uint64_t expected)
{
	struct sdc_cause cause = { "" };
	enum zip_end end = find_end_record(fd, size);
	char start[16];
	size_t length = MIN(size, sizeof(start));
	const char *what;
	bool starts_as_zip;

	if (sdc_os_read_at(fd, start, length, 0) != 0)
		return cause;
	starts_as_zip = size > 0 && memcmp(start, "PK\3\4", MIN(length, (size_t)4)) == 0;
	what = sdc_sniff_http(start, length) ? SDC_SAVED_HTTP : NULL;
	if ((end == END_OF_LAST_PART && !starts_as_zip) ||
		(sdc_is_split_name(name) && (end == END_MISSING || !starts_as_zip)))
		what = SDC_SPLIT_PART;
	if (what)
		snprintf(cause.text, sizeof(cause.text), "is %s", what);
	if (what || end != END_MISSING)
		return cause;
	if (!starts_as_zip) {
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

struct sdc_cause sdc_diagnose_missing_zip(const char *path)
{
	static const char *const endings[] = { ".zip.001", ".z01" };
	struct sdc_cause cause = { "" };
	char part[SDC_PATH_MAX];

	for (size_t i = 0; sdc_ends_with(path, ".zip") && i < ARRAY_LEN(endings); i++) {
		snprintf(part, sizeof(part), "%.*s%s", (int)(strlen(path) - strlen(".zip")), path,
			endings[i]);
		if (sdc_os_access(part) == 0)
			snprintf(cause.text, sizeof(cause.text), ", and %.200s is " SDC_SPLIT_PART,
				sdc_base_name(part));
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
