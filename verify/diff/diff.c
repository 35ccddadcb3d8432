/* Pairs the members of two archives by name, and reports each difference. */
#include "verify/diff/diff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "verify/diff/metadata.h"
#include "verify/diff/parts.h"
#include "verify/diff/unpack.h"

struct zip_comparison {
	const struct sdc_diff_request *request;
	struct sdc_report *report;
	struct sdc_archive a, b;
	struct sdc_text detail; /* of the difference that is about to be reported */
	size_t added, removed, changed, unreadable, others;
};

/* Finds the offset of the first byte that differs, or UINT64_MAX if the files are identical. */
static enum sidecar_status compare_bytes(struct zip_comparison *c, uint64_t *first_difference)
{
	unsigned char first[64 * KIB], second[sizeof(first)];
	uint64_t common = MIN(c->a.size, c->b.size);

	for (*first_difference = 0; *first_difference < common;) {
		size_t size = MIN(sizeof(first), common - *first_difference);
		int error = sdc_os_read_at(c->a.fd, first, size, *first_difference);

		if (error)
			return sdc_fail_errno(c->report, error, c->a.path, "read it");
		error = sdc_os_read_at(c->b.fd, second, size, *first_difference);
		if (error)
			return sdc_fail_errno(c->report, error, c->b.path, "read it");
		if (memcmp(first, second, size) != 0) {
			for (size_t i = 0; first[i] == second[i]; i++)
				++*first_difference;
			return SIDECAR_OK;
		}
		*first_difference += size;
	}
	if (c->a.size == c->b.size)
		*first_difference = UINT64_MAX;
	return SIDECAR_OK;
}

/* Unless c->detail is empty, passes it to the listener and increments *count. Then empties it. */
static void report_difference(
	struct zip_comparison *c, const char *kind, const char *member, size_t *count)
{
	if (c->detail.failed) {
		(void)sdc_fail_memory(c->report);
	} else if (c->detail.length) {
		c->request->listener(c->request->context,
			&(struct sdc_difference){
				.kind = kind, .member = member, .detail = c->detail.data });
		++*count;
	}
	sdc_text_free(&c->detail);
}

static int compare_entry_names(const void *a, const void *b)
{
	const struct sdc_zip_entry *first = *(struct sdc_zip_entry *const *)a;
	const struct sdc_zip_entry *second = *(struct sdc_zip_entry *const *)b;
	int order = strcmp(first->name, second->name);

	return order ? order : (first->place > second->place) - (first->place < second->place);
}

static bool has_changed(const struct sdc_zip_entry *a, const struct sdc_zip_entry *b)
{
	return a->readable && b->readable && !sdc_digest_equal(&a->contents, &b->contents);
}

/*
 * Sets each entry's partner. @a and @b are sorted by name and end with NULL. If a name occurs more
 * than once, its entries are paired in order.
 */
static void pair_by_name(struct sdc_zip_entry **a, struct sdc_zip_entry **b)
{
	while (*a && *b) {
		int order = strcmp((*a)->name, (*b)->name);

		if (order == 0) {
			(*a)->partner = *b;
			(*b)->partner = *a;
		}
		a += order <= 0;
		b += order >= 0;
	}
}

/* Reads the sections and CUDA targets of each ELF or PE member whose contents changed. */
static void read_changed_libraries(struct zip_comparison *c)
{
	bool any = false;

	for (size_t i = 0; i < c->a.count; i++) {
		struct sdc_zip_entry *a = &c->a.entries[i], *b = a->partner;

		if (!b || !has_changed(a, b) || !a->is_binary || !b->is_binary)
			continue;
		a->parts = calloc(1, sizeof(*a->parts));
		b->parts = calloc(1, sizeof(*b->parts));
		if (!a->parts || !b->parts)
			(void)sdc_fail_memory(c->report);
		any = true;
	}
	if (any) {
		sdc_archive_read_parts(&c->a, c->report);
		sdc_archive_read_parts(&c->b, c->report);
	}
}

static void compare_pair(
	struct zip_comparison *c, const struct sdc_zip_entry *a, const struct sdc_zip_entry *b)
{
	if (!a->readable || !b->readable) {
		sdc_text_printf(&c->detail, "its contents cannot be compared; CRC %08x -> %08x",
			a->crc, b->crc);
		report_difference(c, "unreadable", a->name, &c->unreadable);
	} else if (has_changed(a, b)) {
		sdc_text_printf(&c->detail, "%" PRIu64 " -> %" PRIu64 " bytes; SHA-256 %s -> %s",
			a->size, b->size, sdc_hex(&a->contents).text, sdc_hex(&b->contents).text);
		report_difference(c, "changed", a->name, &c->changed);
		if (a->parts && b->parts)
			sdc_parts_compare(a->parts, b->parts, a->name, c->request);
	}
	sdc_describe_compression(a, b, &c->detail);
	report_difference(c, "compression", a->name, &c->others);
	sdc_describe_metadata(a, b, &c->detail);
	report_difference(c, "metadata", a->name, &c->others);
}

static void compare_members(
	struct zip_comparison *c, struct sdc_zip_entry **a, struct sdc_zip_entry **b)
{
	while (*a || *b) {
		if (*a && (*a)->partner && (*a)->partner == *b) {
			compare_pair(c, *a++, *b++);
		} else if (*a && !(*a)->partner && (!*b || strcmp((*a)->name, (*b)->name) <= 0)) {
			sdc_text_printf(&c->detail, "%" PRIu64 " bytes", (*a)->size);
			report_difference(c, "removed", (*a++)->name, &c->removed);
		} else if (*b) {
			sdc_text_printf(&c->detail, "%" PRIu64 " bytes", (*b)->size);
			report_difference(c, "added", (*b++)->name, &c->added);
		}
	}
}

/* Reports the first two members whose order differs, among those that both archives have. */
static void compare_order(struct zip_comparison *c)
{
	const struct sdc_zip_entry *last = NULL;

	for (size_t i = 0; i < c->a.count && !c->detail.length; i++) {
		const struct sdc_zip_entry *entry = &c->a.entries[i];

		if (!entry->partner)
			continue;
		if (last && last->partner->place > entry->partner->place)
			sdc_text_printf(&c->detail,
				"%s is before %s in the first, and after it in the second",
				last->name, entry->name);
		else if (last &&
			(last->offset < entry->offset) !=
				(last->partner->offset < entry->partner->offset))
			sdc_text_printf(&c->detail, "the data of %s and %s have changed places",
				last->name, entry->name);
		last = entry;
	}
	report_difference(c, "order", NULL, &c->others);
}

static void free_parts(struct sdc_archive *archive)
{
	for (size_t i = 0; i < archive->count; i++)
		sdc_parts_free(archive->entries[i].parts);
}

/* Reports every difference. Returns false if there is no memory to start. */
static bool compare_archives(struct zip_comparison *c, uint64_t first_difference)
{
	struct sdc_zip_entry **a = sdc_archive_sorted(&c->a, compare_entry_names);
	struct sdc_zip_entry **b = sdc_archive_sorted(&c->b, compare_entry_names);
	bool allocated = a && b;

	if (allocated) {
		sdc_archive_hash(&c->a, c->report);
		sdc_archive_hash(&c->b, c->report);
		pair_by_name(a, b);
		read_changed_libraries(c);
		compare_members(c, a, b);
		compare_order(c);
		sdc_describe_container(&c->a, &c->b, &c->detail);
		if (!c->detail.length &&
			!(c->added + c->removed + c->changed + c->unreadable + c->others))
			sdc_text_printf(&c->detail,
				"bytes outside the members and their directory entries, from byte "
				"%" PRIu64,
				first_difference);
		report_difference(c, "container", NULL, &c->others);
	} else {
		(void)sdc_fail_memory(c->report);
	}
	free_parts(&c->a);
	free_parts(&c->b);
	free(a);
	free(b);
	return allocated;
}

static enum sidecar_status report_mismatch(struct zip_comparison *c, uint64_t first_difference)
{
	enum sidecar_status first = sdc_archive_list(&c->a, c->report);
	enum sidecar_status second = sdc_archive_list(&c->b, c->report);

	if (first != SIDECAR_OK || second != SIDECAR_OK || !compare_archives(c, first_difference))
		return sdc_fail(c->report, SIDECAR_RELEASE_MISMATCH, c->b.path,
			"differs from %s from byte %" PRIu64 " on" SDC_FIX
			"give two whole zips to learn why",
			c->a.path, first_difference);
	if (c->added + c->removed + c->changed + c->unreadable == 0)
		return sdc_fail(c->report, SIDECAR_RELEASE_MISMATCH, c->b.path,
			"holds the same contents as %s, packed in another way" SDC_FIX
			"write both with `pack` to get the same bytes",
			c->a.path);
	return sdc_fail(c->report, SIDECAR_RELEASE_MISMATCH, c->b.path,
		"differs from %s in its members: %zu added, %zu removed, %zu changed%s" SDC_FIX
		"pack both from the same files to get the same bytes",
		c->a.path, c->added, c->removed, c->changed,
		c->unreadable ? ", and some unreadable" : "");
}

enum sidecar_status sdc_diff(const struct sdc_diff_request *request, struct sdc_report *report)
{
	struct zip_comparison c = {
		.request = request,
		.report = report,
		.a = { .path = request->first, .fd = -1 },
		.b = { .path = request->second, .fd = -1 },
	};
	enum sidecar_status status = sdc_open_input(c.a.path, &c.a.fd, &c.a.size, report);
	uint64_t first_difference = 0;

	status = sdc_worse(status, sdc_open_input(c.b.path, &c.b.fd, &c.b.size, report));
	if (status == SIDECAR_OK)
		status = compare_bytes(&c, &first_difference);
	if (status == SIDECAR_OK && first_difference != UINT64_MAX)
		status = report_mismatch(&c, first_difference);
	sdc_archive_free(&c.a);
	sdc_archive_free(&c.b);
	return status;
}
