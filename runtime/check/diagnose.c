/* Recognises the usual ways in which a file is changed between the build and the user. */
#include "runtime/check/diagnose.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "binary/dynamic.h"
#include "binary/elf.h"
#include "common/file.h"
#include "common/sniff.h"
#include "registry/fields.h"

#ifdef _WIN32
sdc_pe_change_finder *sdc_diagnose_pe = sdc_pe_find_changes;
#else
sdc_pe_change_finder *sdc_diagnose_pe;
#endif

SDC_PRINTF(1, 2) static struct sdc_cause format_cause(const char *format, ...)
{
	struct sdc_cause cause;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(cause.text, sizeof(cause.text), format, arguments);
	va_end(arguments);
	return cause;
}

bool sdc_is_link_text(const char *name, const char *bytes, uint64_t size)
{
	const char *ending = strrchr(sdc_base_name(name), '.');

	if (size >= SIDECAR_NAME_SIZE || strlen(bytes) != size ||
		!sdc_made_of(bytes, SDC_LETTERS SDC_DIGITS "+-./@_"))
		return false;
	return strstr(bytes, ".so") || sdc_starts_with(bytes, "../") ||
		(ending && sdc_ends_with(bytes, ending));
}

/* Whether the file has its pinned SHA-256 once every line ends in LF, or in CRLF. */
static bool matches_with_line_ends(const struct sdc_file *file, int fd, uint64_t size, bool crlf)
{
	char in[4 * KIB], out[2 * sizeof(in) + 1];
	struct sdc_sha256 hash;
	struct sdc_digest found;
	bool pending_cr = false; /* held back until the next byte shows whether it ends a line */

	sdc_sha256_start(&hash);
	for (uint64_t at = 0; at < size; at += sizeof(in)) {
		size_t piece = MIN(sizeof(in), size - at), length = 0;

		if (sdc_os_read_at(fd, in, piece, at) != 0)
			return false;
		for (size_t i = 0; i < piece; i++) {
			if (in[i] == '\n' ? crlf : pending_cr)
				out[length++] = '\r';
			pending_cr = in[i] == '\r';
			if (!pending_cr)
				out[length++] = in[i];
		}
		sdc_sha256_add(&hash, out, length);
	}
	sdc_sha256_add(&hash, "\r", pending_cr);
	found = sdc_sha256_end(&hash);
	return sdc_digest_equal(&found, &file->hashes.sha256);
}

struct sdc_cause sdc_diagnose(const struct sdc_file *file, int fd, uint64_t size)
{
	char head[SDC_SNIFF_SIZE + 1] = "", sizes[64] = "";
	size_t length = MIN(size, (uint64_t)SDC_SNIFF_SIZE);
	bool readable = fd >= 0 && sdc_os_read_at(fd, head, length, 0) == 0;
	bool smaller = size < file->size, resized = size != file->size;
	const char *what = readable && resized ? sdc_sniff_stand_in(head, length) : NULL;
	const struct sdc_pe_changes pe = readable && sdc_diagnose_pe
		? sdc_diagnose_pe(fd, size, &file->hashes.sha256, file->size)
		: (struct sdc_pe_changes){ 0 };
	uint64_t build_id = pe.build_id;

	if (readable && !build_id)
		(void)sdc_dynamic_build_id(fd, size, &build_id);
	if (resized)
		snprintf(sizes, sizeof(sizes), " (%" PRIu64 " bytes, not %" PRIu64 ")", size,
			file->size);
	if (readable && resized && strlen(head) == length && size / 2 <= file->size &&
		matches_with_line_ends(file, fd, size, smaller))
		return format_cause(
			"would match with %s line ends, so Git or an editor converted it "
			"(mark it -text in .gitattributes)",
			smaller ? "CRLF" : "LF");
	if (what)
		return format_cause("is %s%s", what, sizes);
	if (readable && resized && sdc_is_link_text(file->name, head, size))
		return format_cause(
			"is a link to %.255s that an extractor turned into a text file", head);
	if (pe.signed_later)
		return format_cause(
			"differs from the pinned file only in its Authenticode signature%s, so it "
			"was signed afterwards (whoever builds it must sign, then pin)",
			sizes);
	if (smaller && (pe.truncated || sdc_elf_is_truncated(head, size)))
		return format_cause(
			"truncated: %" PRIu64 " of %" PRIu64 " bytes", size, file->size);
	if (!sdc_row_build_id(file->row))
		build_id = 0;
	if (build_id && build_id == sdc_row_build_id(file->row))
		return format_cause(
			"has the same build ID as the pinned file but other bytes%s, so it "
			"was %schanged afterwards, as by strip or patchelf (whoever builds "
			"it must pin last)",
			sizes, resized ? "" : "damaged, or ");
	if (build_id)
		return format_cause("is another build%s: its build ID begins %016" PRIx64
				    ", not %016" PRIx64,
			sizes, build_id, sdc_row_build_id(file->row));
	if (smaller)
		return format_cause("truncated or from another release: %" PRIu64 " of %" PRIu64
				    " bytes",
			size, file->size);
	if (resized)
		return format_cause(
			"has %" PRIu64 " bytes, but the registry pins %" PRIu64, size, file->size);
	return (struct sdc_cause){ "" };
}
