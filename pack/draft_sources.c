/* Writes the SIDECAR_SOURCE rows for the archives of `init --from`. */
#include <stdlib.h>
#include <string.h>

#include "pack/draft.h"
#include "registry/sources.h"

struct cover {
	struct sdc_draft *draft;
	struct sdc_stage stage; /* with what `init` has added since it first looked */
	bool *covered; /* for each of its files: a pattern matches it */
	const struct sdc_imported_archive *import;
};

/* How many files @pattern would add; or 0 if it matches one that is not from this archive. */
static size_t count_matches(const struct cover *cover, const char *pattern)
{
	const char *unbuilt_test = cover->draft->stub.name;
	size_t count = 0;

	if (unbuilt_test[0] && !sdc_import_has(cover->import, unbuilt_test) &&
		sdc_os_pattern_matches(pattern, unbuilt_test))
		return 0;
	for (size_t i = 0; i < cover->stage.count; i++) {
		const struct sdc_staged_file *file = &cover->stage.files[i];

		if (file->same_as || cover->covered[i] ||
			!sdc_os_pattern_matches(pattern, file->name))
			continue;
		if (!sdc_import_has(cover->import, file->name))
			return 0;
		count++;
	}
	return count;
}

/* The fewest whole words of @name that only this archive's files start with; or else all of it. */
static bool find_pattern(
	const struct cover *cover, const char *name, char pattern[SIDECAR_TEXT_SIZE])
{
	for (size_t length = 0; length + 1 < SIDECAR_TEXT_SIZE; length++) {
		memcpy(pattern + length, "*", sizeof("*"));
		if ((length == 0 || strchr("/.-_", name[length - 1])) &&
			count_matches(cover, pattern) > (length > 0 ? 1U : 0U))
			return true;
		pattern[length] = name[length];
		if (!name[length])
			return count_matches(cover, pattern) > 0;
		if (strchr("*[", name[length]))
			pattern[length] = '?';
	}
	return false;
}

/* Whether the archive of @import has every file that @pattern is about to claim. */
static bool is_mirror(
	const struct cover *cover, const struct sdc_imported_archive *import, const char *pattern)
{
	struct cover other = *cover;

	other.import = import;
	return strcmp(import->url, cover->import->url) != 0 && count_matches(&other, pattern) > 0;
}

/* A file for which no pattern fits in a row stays in the release's own zip. */
static void add_rows(struct cover *cover)
{
	const struct sdc_imported_archive *end =
		cover->draft->imports + cover->draft->request->source_count;
	const struct sdc_staged_file *files = cover->stage.files;
	char pattern[SIDECAR_TEXT_SIZE];

	for (size_t i = 0; i < cover->stage.count; i++) {
		if (files[i].same_as || cover->covered[i] ||
			!sdc_import_has(cover->import, files[i].name) ||
			!find_pattern(cover, files[i].name, pattern))
			continue;
		sdc_draft_add_pair(cover->draft, "SIDECAR_SOURCE", cover->import->url, pattern);
		for (const struct sdc_imported_archive *later = cover->import + 1; later < end;
			later++) {
			if (is_mirror(cover, later, pattern))
				sdc_draft_add_pair(
					cover->draft, "SIDECAR_SOURCE", later->url, pattern);
		}
		for (size_t n = 0; n < cover->stage.count; n++)
			cover->covered[n] |= sdc_os_pattern_matches(pattern, files[n].name);
	}
	if (sdc_starts_with(cover->import->url, "file:")) {
		sdc_warn(cover->draft->report, SIDECAR_USAGE, sdc_base_name(cover->import->url),
			"its SIDECAR_SOURCE rows name a file on this machine" SDC_FIX
			"put the URL from which users can download it in its place");
		cover->draft->questions++;
	} else if (strchr(cover->import->url, '?')) {
		sdc_warn(cover->draft->report, SIDECAR_USAGE,
			sdc_archive_name(cover->import->url, true).text,
			"its URL has a query, which every user can read in the registry" SDC_FIX
			"if that is a token or a signature, put a public, lasting URL in the "
			"SIDECAR_SOURCE rows");
		cover->draft->questions++;
	}
}

static void note_own_files(const struct cover *cover)
{
	const char *first = NULL;
	size_t count = 0;

	for (size_t i = cover->stage.count; i-- > 0;) {
		if (!cover->covered[i] && !cover->stage.files[i].same_as) {
			first = cover->stage.files[i].name;
			count++;
		}
	}
	if (first)
		sdc_note(cover->draft->report, first,
			"%s from no source, so users need the release's zip" SDC_FIX
			"to publish nothing, ship such files with the application, and name their "
			"folder with --reuse",
			count > 1 ? "and others come" : "comes");
}

enum sidecar_status sdc_draft_add_sources(struct sdc_draft *draft)
{
	struct cover cover = { .draft = draft };
	enum sidecar_status status = sdc_stage_scan(draft->stage.path, &cover.stage, draft->report);

	cover.covered = calloc(cover.stage.count + 1, sizeof(*cover.covered));
	if (status == SIDECAR_OK && !cover.covered)
		status = sdc_fail_memory(draft->report);
	for (size_t i = 0; status == SIDECAR_OK && i < draft->request->source_count; i++) {
		cover.import = &draft->imports[i];
		add_rows(&cover);
	}
	if (status == SIDECAR_OK)
		note_own_files(&cover);
	free(cover.covered);
	sdc_stage_free(&cover.stage);
	return status;
}
