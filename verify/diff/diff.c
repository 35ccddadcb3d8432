/* Pairs the members of two archives by name, and tells each difference. */
#include "verify/diff/diff.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/file.h"
#include "verify/diff/metadata.h"
#include "verify/diff/parts.h"
#include "verify/diff/unpack.h"

struct comparison {
	const struct sdc_diff_request *request;
	struct sdc_report *report;
	struct sdc_archive a, b;
	struct sdc_text how;
	size_t added, removed, changed, unreadable, others;
};

/* Sets *at to the first byte that differs, or to UINT64_MAX. */
static enum sidecar_status compare_bytes(struct comparison *c, uint64_t *at)
{
	unsigned char first[64 * KIB], second[sizeof(first)];
	uint64_t common = MIN(c->a.size, c->b.size);

	for (*at = 0; *at < common;) {
		size_t size = MIN(sizeof(first), common - *at);
		int error = sdc_os_read_at(c->a.fd, first, size, *at);

		if (error)
			return sdc_fail_errno(c->report, error, c->a.path, "read it");
		error = sdc_os_read_at(c->b.fd, second, size, *at);
		if (error)
			return sdc_fail_errno(c->report, error, c->b.path, "read it");
		if (memcmp(first, second, size) != 0) {
			for (size_t i = 0; first[i] == second[i]; i++)
				++*at;
			return SIDECAR_OK;
		}
		*at += size;
	}
	if (c->a.size == c->b.size)
		*at = UINT64_MAX;
	return SIDECAR_OK;
}

/* Tells what has been put into c->how, if anything has, and counts it. */
static void tell(struct comparison *c, const char *kind, const char *member, size_t *count)
{
	if (c->how.failed) {
		(void)sdc_fail_memory(c->report);
	} else if (c->how.length) {
		c->request->listener(c->request->context,
			&(struct sdc_difference){
				.kind = kind, .member = member, .detail = c->how.data });
		++*count;
	}
	sdc_text_free(&c->how);
}

static int by_name(const void *a, const void *b)
{
	const struct sdc_entry *first = *(struct sdc_entry *const *)a;
	const struct sdc_entry *second = *(struct sdc_entry *const *)b;
	int order = strcmp(first->name, second->name);

	return order ? order : (first->place > second->place) - (first->place < second->place);
}

static bool has_changed(const struct sdc_entry *a, const struct sdc_entry *b)
{
	return a->readable && b->readable && !sdc_digest_equal(&a->contents, &b->contents);
}

/* A name that is repeated is paired in the order of its entries. */
static void pair(struct sdc_entry **a, struct sdc_entry **b)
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

static void dissect_libraries(struct comparison *c)
{
	bool any = false;

	for (size_t i = 0; i < c->a.count; i++) {
		struct sdc_entry *a = &c->a.entries[i], *b = a->partner;

		if (!b || !has_changed(a, b) || !a->elf || !b->elf)
			continue;
		a->parts = calloc(1, sizeof(*a->parts));
		b->parts = calloc(1, sizeof(*b->parts));
		if (!a->parts || !b->parts)
			(void)sdc_fail_memory(c->report);
		any = true;
	}
	if (any) {
		sdc_archive_dissect(&c->a, c->report);
		sdc_archive_dissect(&c->b, c->report);
	}
}

static void tell_pair(struct comparison *c, const struct sdc_entry *a, const struct sdc_entry *b)
{
	if (!a->readable || !b->readable) {
		sdc_text_printf(&c->how, "its contents cannot be compared; CRC %08x -> %08x",
			a->crc, b->crc);
		tell(c, "unreadable", a->name, &c->unreadable);
	} else if (has_changed(a, b)) {
		sdc_text_printf(&c->how, "%" PRIu64 " -> %" PRIu64 " bytes; SHA-256 %s -> %s",
			a->size, b->size, sdc_hex(&a->contents).text, sdc_hex(&b->contents).text);
		tell(c, "changed", a->name, &c->changed);
		if (a->parts && b->parts)
			sdc_parts_compare(a->parts, b->parts, a->name, c->request);
	}
	sdc_describe_compression(a, b, &c->how);
	tell(c, "compression", a->name, &c->others);
	sdc_describe_metadata(a, b, &c->how);
	tell(c, "metadata", a->name, &c->others);
}

static void tell_members(struct comparison *c, struct sdc_entry **a, struct sdc_entry **b)
{
	while (*a || *b) {
		if (*a && (*a)->partner && (*a)->partner == *b) {
			tell_pair(c, *a++, *b++);
		} else if (*a && !(*a)->partner && (!*b || strcmp((*a)->name, (*b)->name) <= 0)) {
			sdc_text_printf(&c->how, "%" PRIu64 " bytes", (*a)->size);
			tell(c, "removed", (*a++)->name, &c->removed);
		} else if (*b) {
			sdc_text_printf(&c->how, "%" PRIu64 " bytes", (*b)->size);
			tell(c, "added", (*b++)->name, &c->added);
		}
	}
}

/* Only the members that both hold have an order to compare. */
static void tell_order(struct comparison *c)
{
	const struct sdc_entry *last = NULL;

	for (size_t i = 0; i < c->a.count && !c->how.length; i++) {
		const struct sdc_entry *entry = &c->a.entries[i];

		if (!entry->partner)
			continue;
		if (last && last->partner->place > entry->partner->place)
			sdc_text_printf(&c->how,
				"%s is before %s in the first, and after it in the second",
				last->name, entry->name);
		else if (last &&
			(last->offset < entry->offset) !=
				(last->partner->offset < entry->partner->offset))
			sdc_text_printf(&c->how, "the data of %s and %s have changed places",
				last->name, entry->name);
		last = entry;
	}
	tell(c, "order", NULL, &c->others);
}

static void free_parts(struct sdc_archive *archive)
{
	for (size_t i = 0; i < archive->count; i++)
		sdc_parts_free(archive->entries[i].parts);
}

static bool explain(struct comparison *c, uint64_t at)
{
	struct sdc_entry **a = sdc_archive_sorted(&c->a, by_name);
	struct sdc_entry **b = sdc_archive_sorted(&c->b, by_name);
	bool enough = a && b;

	if (enough) {
		sdc_archive_hash(&c->a, c->report);
		sdc_archive_hash(&c->b, c->report);
		pair(a, b);
		dissect_libraries(c);
		tell_members(c, a, b);
		tell_order(c);
		sdc_describe_container(&c->a, &c->b, &c->how);
		if (!c->how.length &&
			!(c->added + c->removed + c->changed + c->unreadable + c->others))
			sdc_text_printf(&c->how,
				"bytes outside the members and their directory entries, from byte "
				"%" PRIu64,
				at);
		tell(c, "container", NULL, &c->others);
	} else {
		(void)sdc_fail_memory(c->report);
	}
	free_parts(&c->a);
	free_parts(&c->b);
	free(a);
	free(b);
	return enough;
}

static enum sidecar_status conclude(struct comparison *c, uint64_t at)
{
	enum sidecar_status first = sdc_archive_list(&c->a, c->report);
	enum sidecar_status second = sdc_archive_list(&c->b, c->report);

	if (first != SIDECAR_OK || second != SIDECAR_OK || !explain(c, at))
		return sdc_fail(c->report, SIDECAR_RELEASE_MISMATCH, c->b.path,
			"differs from %s from byte %" PRIu64 " on" SDC_FIX
			"give two whole zips to learn why",
			c->a.path, at);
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
	struct comparison c = {
		.request = request,
		.report = report,
		.a = { .path = request->first, .fd = -1 },
		.b = { .path = request->second, .fd = -1 },
	};
	enum sidecar_status status = sdc_open_input(c.a.path, &c.a.fd, &c.a.size, report);
	uint64_t at = 0;

	status = sdc_worse(status, sdc_open_input(c.b.path, &c.b.fd, &c.b.size, report));
	if (status == SIDECAR_OK)
		status = compare_bytes(&c, &at);
	if (status == SIDECAR_OK && at != UINT64_MAX)
		status = conclude(&c, at);
	sdc_archive_free(&c.a);
	sdc_archive_free(&c.b);
	return status;
}
