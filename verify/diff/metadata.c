#include "verify/diff/metadata.h"

#include <inttypes.h>
#include <stdio.h>

/* The bits of an entry's general purpose flags that give the compression level. */
#define LEVEL_FLAGS 6U

#define add_detail(detail, format, ...) \
	sdc_text_printf(detail, "%s" format, (detail)->length ? "; " : "", __VA_ARGS__)

struct header_field_text {
	char text[32];
};

static struct header_field_text format_method(const struct sdc_zip_entry *entry)
{
	static const char *const names[] = { [0] = "stored",
		[8] = "deflate",
		[9] = "deflate64",
		[12] = "bzip2",
		[14] = "LZMA",
		[93] = "zstd",
		[95] = "xz",
		[98] = "PPMd" };
	struct header_field_text result;

	if (entry->method < ARRAY_LEN(names) && names[entry->method])
		snprintf(result.text, sizeof(result.text), "%s", names[entry->method]);
	else
		snprintf(result.text, sizeof(result.text), "method %u", entry->method);
	return result;
}

/* An MS-DOS time has no zone, so it is shown as it is stored. */
static struct header_field_text format_time(const struct sdc_zip_entry *entry)
{
	unsigned time = entry->time;
	struct header_field_text result;

	snprintf(result.text, sizeof(result.text), "%u-%02u-%02u %02u:%02u:%02u",
		1980 + (time >> 25), time >> 21 & 15, time >> 16 & 31, time >> 11 & 31,
		time >> 5 & 63, 2 * (time & 31));
	return result;
}

void sdc_describe_compression(
	const struct sdc_zip_entry *a, const struct sdc_zip_entry *b, struct sdc_text *detail)
{
	bool same_contents =
		a->readable && b->readable && sdc_digest_equal(&a->contents, &b->contents);

	if (a->method != b->method || (same_contents && a->packed != b->packed))
		add_detail(detail, "%s, %" PRIu64 " bytes -> %s, %" PRIu64 " bytes",
			format_method(a).text, a->packed, format_method(b).text, b->packed);
	else if (same_contents && !sdc_digest_equal(&a->packed_bytes, &b->packed_bytes))
		add_detail(detail, "%s in both, to the same size but other bytes",
			format_method(a).text);
	else if ((a->flags ^ b->flags) & LEVEL_FLAGS)
		add_detail(detail, "%s in both, marked with another level", format_method(a).text);
}

static void add_if_different(struct sdc_text *detail, const char *name, unsigned a, unsigned b)
{
	if (a != b)
		add_detail(detail, "%s 0x%x -> 0x%x", name, a, b);
}

void sdc_describe_metadata(
	const struct sdc_zip_entry *a, const struct sdc_zip_entry *b, struct sdc_text *detail)
{
	if (a->time != b->time)
		add_detail(detail, "time %s -> %s", format_time(a).text, format_time(b).text);
	if (a->attributes >> 16 != b->attributes >> 16)
		add_detail(detail, "mode %06o -> %06o", a->attributes >> 16, b->attributes >> 16);
	add_if_different(detail, "DOS attributes", a->attributes & 0xffff, b->attributes & 0xffff);
	add_if_different(detail, "text mark", a->internal, b->internal);
	add_if_different(detail, "flags", a->flags & ~LEVEL_FLAGS, b->flags & ~LEVEL_FLAGS);
	add_if_different(detail, "writer's system and version", a->made_by, b->made_by);
	if (a->method == b->method)
		add_if_different(detail, "version needed", a->needed, b->needed);
	if (!sdc_digest_equal(&a->extra, &b->extra))
		add_detail(detail, "%s", "extra fields (such as owner or exact times)");
	else if (a->readable && b->readable && !sdc_digest_equal(&a->local, &b->local))
		add_detail(detail, "%s", "the local header's name or extra fields");
	if (!sdc_digest_equal(&a->comment, &b->comment))
		add_detail(detail, "%s", "comment");
}

void sdc_describe_container(
	const struct sdc_archive *a, const struct sdc_archive *b, struct sdc_text *detail)
{
	if (a->prefix != b->prefix)
		add_detail(detail, "%" PRIu64 " -> %" PRIu64 " bytes before the zip", a->prefix,
			b->prefix);
	if (a->suffix != b->suffix)
		add_detail(detail, "%" PRIu64 " -> %" PRIu64 " bytes after the zip", a->suffix,
			b->suffix);
	if (a->zip64 != b->zip64)
		add_detail(detail, "Zip64 only in the %s", a->zip64 ? "first" : "second");
	if (!sdc_digest_equal(&a->comment, &b->comment))
		add_detail(detail, "%s", "the archive's comment");
}
