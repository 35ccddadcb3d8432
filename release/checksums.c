/* Lists of SHA-256 checksums. */
#include "release/checksums.h"

#include <stdlib.h>
#include <string.h>

#include "common/sniff.h"
#include "common/tools/text_file.h"

#define BLANKS " \t"
#define ALGORITHM_CHARACTERS SDC_LETTERS SDC_DIGITS "-/"
#define FIX "write the list again with sha256sum or `pack --release`"

void sdc_checksums_append(struct sdc_text *text, const char *name, const struct sdc_digest *sha256)
{
	sdc_text_printf(text, "%s  %s\n", sdc_hex(sha256).text, name);
}

/*
 * An entry's parts as they stand in the text. Each reader leaves a line that is not its own whole.
 */
struct fields {
	const char *algorithm; /* NULL where it is not named */
	char *digits;
	char *name; /* NULL where there is none */
};

struct lines {
	char *rest;
	size_t number;
};

static char *next_line(struct lines *lines)
{
	if (!lines->rest)
		return NULL;
	lines->number++;
	return sdc_next_line(&lines->rest);
}

/* Ends the word of @length bytes at @text, and returns the next one. */
static char *cut_word(char *text, size_t length)
{
	char *next = text + length + strspn(text + length, BLANKS);

	text[length] = '\0';
	return next;
}

/* sha256sum and shasum: "H  name" or "H *name"; and H alone, with or without "sha256:". */
static bool read_plain(char *line, struct fields *fields)
{
	char *digits = line + (strncasecmp(line, "sha256:", 7) == 0 ? 7 : 0);
	size_t length;
	char *name;

	digits += strspn(digits, BLANKS);
	length = strspn(digits, SDC_HEX_DIGITS);
	if (length < 32 || (digits[length] && !strchr(BLANKS, digits[length])))
		return false;
	name = cut_word(digits, length);
	name += name[0] == '*' || (name[0] == '?' && name == digits + length + 1);
	*fields = (struct fields){ NULL, digits, strcmp(name, "-") == 0 ? NULL : name };
	return true;
}

/* BSD and `sha256sum --tag`: "SHA256 (name) = H". OpenSSL: "SHA2-256(name)= H". */
static bool read_tagged(char *line, struct fields *fields)
{
	size_t length = strspn(line, ALGORITHM_CHARACTERS);
	char *open = line + length + strspn(line + length, BLANKS), *close = strrchr(line, ')');
	char *equals = close ? close + 1 + strspn(close + 1, BLANKS) : NULL;

	if (*open != '(' || !equals || *equals != '=')
		return false;
	line[length] = *close = '\0';
	*fields = (struct fields){ length ? line : NULL, equals + 1 + strspn(equals + 1, BLANKS),
		open + 1 };
	if (strcmp(fields->name, "stdin") == 0 || strcmp(fields->name, "-") == 0)
		fields->name = NULL;
	return true;
}

/* "SHA256 hash of name:", then H. Older versions say "of file name", and put a space after each
 * byte. */
static bool read_certutil(char *line, struct lines *lines, struct fields *fields)
{
	size_t length = strspn(line, ALGORITHM_CHARACTERS);
	char *digits, *kept;

	if (!sdc_starts_with(line + length, " hash of ") || !sdc_ends_with(line, ":"))
		return false;
	digits = next_line(lines);
	if (!digits)
		return false;
	line[strlen(line) - 1] = '\0';
	*fields = (struct fields){ line, digits, line + length + strlen(" hash of ") };
	line[length] = '\0';
	if (strchr(digits, ' ') && sdc_starts_with(fields->name, "file "))
		fields->name += strlen("file ");
	for (kept = digits; *digits; digits++) {
		if (*digits != ' ')
			*kept++ = *digits;
	}
	*kept = '\0';
	return true;
}

/* What follows "@key :" in @line, which may be NULL. */
static char *value_of(char *line, const char *key)
{
	if (!line || !sdc_starts_with(line, key))
		return NULL;
	line += strlen(key);
	line += strspn(line, BLANKS);
	return *line == ':' ? line + 1 + strspn(line + 1, BLANKS) : NULL;
}

/* PowerShell's Get-FileHash: a table's row "SHA256  H  name", or the three lines of Format-List. */
static bool read_powershell(char *line, struct lines *lines, struct fields *fields)
{
	size_t length = strspn(line, ALGORITHM_CHARACTERS);

	fields->algorithm = value_of(line, "Algorithm");
	if (fields->algorithm) {
		fields->digits = value_of(next_line(lines), "Hash");
		fields->name = fields->digits ? value_of(next_line(lines), "Path") : NULL;
		return fields->name;
	}
	if (strspn(line + length, BLANKS) == 0 || !read_plain(line + length, fields))
		return false;
	line[length] = '\0';
	fields->algorithm = line;
	return true;
}

static bool says_nothing(const char *line)
{
	if (sdc_starts_with(line, "Algorithm ")) {
		line += strlen("Algorithm ");
		return sdc_starts_with(line + strspn(line, BLANKS), "Hash");
	}
	return line[0] == '\0' || line[0] == '#' || line[0] == ';' ||
		sdc_made_of(line, "-" BLANKS) ||
		strcmp(line, "CertUtil: -hashfile command completed successfully.") == 0;
}

/* The algorithm, if the entry is a good one of another than SHA-256. */
static const char *other_algorithm(const struct fields *fields)
{
	static const char *const ours[] = { "SHA256", "SHA-256", "SHA2-256" };
	static const struct {
		size_t digits;
		const char *name;
	} sizes[] = { { 32, "MD5" }, { 40, "SHA-1" }, { 56, "SHA-224" }, { 96, "SHA-384" },
		{ 128, "SHA-512" } };

	if (!sdc_made_of(fields->digits, SDC_HEX_DIGITS))
		return NULL;
	for (size_t i = 0; fields->algorithm && i < ARRAY_LEN(ours); i++) {
		if (strcasecmp(fields->algorithm, ours[i]) == 0)
			return NULL;
	}
	for (size_t i = 0; !fields->algorithm && i < ARRAY_LEN(sizes); i++) {
		if (strlen(fields->digits) == sizes[i].digits)
			return sizes[i].name;
	}
	return fields->algorithm;
}

/* In a line that sha256sum has @escaped a backslash quotes; in any other it is Windows's slash. */
static const char *tidy_name(char *name, bool escaped)
{
	char *kept = name;

	for (const char *at = name; *at; at++) {
		if (*at != '\\')
			*kept++ = *at;
		else if (!escaped || !at[1])
			*kept++ = '/';
		else if (*++at == 'n' || *at == 'r')
			*kept++ = *at == 'n' ? '\n' : '\r';
		else
			*kept++ = (char)(*at == '\\' ? '/' : *at);
	}
	*kept = '\0';
	while (sdc_starts_with(name, "./") && name[2])
		name += 2;
	return name;
}

static enum sidecar_status read_entry(char *line, struct lines *lines, const char *path,
	struct sdc_checksum *entry, struct sdc_report *report)
{
	bool escaped = line[0] == '\\';
	struct fields fields = { 0 };
	const char *other;

	entry->line = lines->number;
	if (sdc_starts_with(line, "-----BEGIN PGP"))
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"is signed with PGP" SDC_FIX
			"`gpg --decrypt` checks that and prints the list itself");
	line += escaped;
	if (!read_plain(line, &fields) && !read_tagged(line, &fields) &&
		!read_certutil(line, lines, &fields) && !read_powershell(line, lines, &fields))
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"line %zu is not a SHA-256 and a file name" SDC_FIX FIX, lines->number);
	other = other_algorithm(&fields);
	if (other)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"line %zu has a checksum of the kind %.40s, and only SHA-256 is "
			"checked" SDC_FIX "use the release's SHA-256 list",
			entry->line, other);
	if (!sdc_digest_parse(fields.digits, strlen(fields.digits), &entry->sha256))
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"line %zu has %.80s, which is not the 64 hexadecimal digits of a "
			"SHA-256" SDC_FIX FIX,
			entry->line, fields.digits[0] ? fields.digits : "no checksum");
	entry->name = fields.name ? tidy_name(fields.name, escaped) : "";
	return SIDECAR_OK;
}

static int by_base_name(const void *a, const void *b)
{
	const struct sdc_checksum *first = a, *second = b;
	int order = strcmp(sdc_base_name(first->name), sdc_base_name(second->name));

	if (order == 0)
		order = strcmp(first->name, second->name);
	return order ? order : first->line < second->line ? -1 : 1;
}

enum sidecar_status sdc_checksums_parse(const void *bytes, size_t size, const char *path,
	struct sdc_checksums *list, struct sdc_report *report)
{
	const char *what = size ? sdc_sniff_stand_in(bytes, size) : NULL;
	struct lines lines = { 0 };
	int error = what ? EILSEQ : sdc_text_file_decode(bytes, size, &list->text);

	if (error == ENOTSUP)
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"is UTF-16, and this system has no converter for that" SDC_FIX
			"save the list as UTF-8");
	if (error && error != EILSEQ)
		return sdc_fail_errno(report, error, path, "decode it");
	if (error) {
		what = what ? what : sdc_sniff_format(bytes, size);
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"is no checksum list: it is %s" SDC_FIX
			"name the list, or download it again",
			what ? what : "neither UTF-8 nor UTF-16 text");
	}
	if (list->text.failed)
		return sdc_fail_memory(report);
	lines.rest = list->text.data;
	for (char *line; (line = next_line(&lines));) {
		struct sdc_checksum *entries;
		enum sidecar_status status;

		if (says_nothing(line))
			continue;
		entries = sdc_grow(list->entries, list->count, sizeof(*entries));
		if (!entries)
			return sdc_fail_memory(report);
		list->entries = entries;
		status = read_entry(line, &lines, path, &entries[list->count], report);
		if (status != SIDECAR_OK)
			return status;
		list->count++;
	}
	if (list->count == 0)
		return SIDECAR_OK;
	qsort(list->entries, list->count, sizeof(*list->entries), by_base_name);
	if (!list->entries[0].name[0] && list->entries[list->count - 1].name[0])
		return sdc_fail(report, SIDECAR_UNREADABLE_INPUT, path,
			"line %zu names no file, though others do" SDC_FIX FIX,
			list->entries[0].line);
	return SIDECAR_OK;
}

enum sidecar_status sdc_checksums_read(
	const char *path, struct sdc_checksums *list, struct sdc_report *report)
{
	struct sdc_text saved = { 0 };
	enum sidecar_status status = sdc_read_file(path, SDC_CHECKSUMS_LIMIT, &saved, report);

	if (status == SIDECAR_OK)
		status = sdc_checksums_parse(saved.data, saved.length, path, list, report);
	sdc_text_free(&saved);
	return status;
}

static bool fits(const struct sdc_checksum *entry, const char *name, bool whole)
{
	return whole ? strcmp(entry->name, name) == 0
		     : strcmp(sdc_base_name(entry->name), sdc_base_name(name)) == 0;
}

static const struct sdc_checksum *find(const struct sdc_checksums *list, const char *name,
	bool whole, const struct sdc_checksum **rival)
{
	size_t low = 0, high = list->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const char *other = list->entries[middle].name;
		int order = strcmp(sdc_base_name(other), sdc_base_name(name));

		if (order < 0 || (order == 0 && whole && strcmp(other, name) < 0))
			low = middle + 1;
		else
			high = middle;
	}
	for (; high < list->count && fits(&list->entries[high], name, whole) && !*rival; high++) {
		if (!sdc_digest_equal(&list->entries[low].sha256, &list->entries[high].sha256))
			*rival = &list->entries[high];
	}
	return high > low ? &list->entries[low] : NULL;
}

const struct sdc_checksum *sdc_checksums_find(
	const struct sdc_checksums *list, const char *name, const struct sdc_checksum **rival)
{
	const struct sdc_checksum *entry;

	*rival = NULL;
	while (sdc_starts_with(name, "./"))
		name += 2;
	entry = find(list, name, true, rival);
	if (!entry)
		entry = find(list, name, false, rival);
	return entry ? entry : find(list, "", true, rival);
}

void sdc_checksums_free(struct sdc_checksums *list)
{
	free(list->entries);
	sdc_text_free(&list->text);
	*list = (struct sdc_checksums){ 0 };
}
