/* Lists source files, through git where there is a checkout, and hashes them. */
#include "verify/qualify/tree.h"

#include <fnmatch.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/tools/run_program.h"

#define GIT(folder, ...) \
	((const char *const[]){ "git", "--no-optional-locks", "--literal-pathspecs", "-C", folder, \
		__VA_ARGS__, NULL })

struct entry {
	char *name; /* below the source path; "" for that path itself */
	char submodule[65]; /* its commit in the index, if it is one */
};

struct listing {
	struct sdc_tree *tree;
	struct sdc_report *report;
	char root[SDC_PATH_MAX];
	struct entry *entries;
	size_t count;
};

static enum sidecar_status ask_git(
	const char *const *argv, struct sdc_printed *printed, struct sdc_report *report)
{
	int error = sdc_run_filter(argv, NULL, printed);

	if (error)
		return sdc_fail_errno(report, error, "git", "run it");
	if (!printed->succeeded)
		return sdc_fail(report, SIDECAR_IO_ERROR, argv[4],
			"`git %s` failed here (%.500s)" SDC_FIX "repair the checkout", argv[5],
			printed->errors.data);
	return SIDECAR_OK;
}

static void first_line(char *out, size_t size, const struct sdc_printed *printed)
{
	snprintf(out, size, "%.*s", (int)strcspn(printed->output.data, "\n"), printed->output.data);
}

/* Receipts are not sources, so that committing one does not make it stale. */
static bool is_receipt(const char *name)
{
	return sdc_ends_with(name, SDC_RECEIPT_ENDING) ||
		sdc_ends_with(name, SDC_RECEIPT_ENDING ".sig");
}

static bool is_ignored_name(const struct sdc_suite *suite, const char *name)
{
	const cJSON *pattern;

	cJSON_ArrayForEach (pattern, suite->ignore) {
		if (fnmatch(pattern->valuestring, name, 0) == 0)
			return true;
	}
	return is_receipt(name) || strcmp(name, ".git") == 0 || strcmp(name, SDC_DEFAULT_WORK) == 0;
}

static bool is_ignored(const struct sdc_suite *suite, const char *path)
{
	char copy[SDC_PATH_MAX], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", path);
	while (rest && *rest) {
		if (is_ignored_name(suite, strsep(&rest, "/")))
			return true;
	}
	return false;
}

enum sidecar_status sdc_tree_read(
	const struct sdc_suite *suite, struct sdc_tree *tree, struct sdc_report *report)
{
	struct sdc_printed printed = { 0 };
	int error =
		sdc_run_filter(GIT(suite->folder, "rev-parse", "--show-toplevel"), NULL, &printed);
	enum sidecar_status status = SIDECAR_OK;

	*tree = (struct sdc_tree){ .suite = suite };
	if (error && error != ENOENT)
		status = sdc_fail_errno(report, error, "git", "run it");
	if (error || !printed.succeeded) {
		snprintf(tree->why_not, sizeof(tree->why_not), "%s",
			error ? "git is not installed" : printed.errors.data);
		goto done;
	}
	first_line(tree->top, sizeof(tree->top), &printed);
	/* This fails in a checkout that has no commit yet. */
	if (sdc_run_filter(GIT(tree->top, "rev-parse", "--verify", "HEAD"), NULL, &printed) == 0 &&
		printed.succeeded)
		first_line(tree->commit, sizeof(tree->commit), &printed);
	tree->state = tree->commit[0] ? SDC_TREE_CLEAN : SDC_TREE_DIRTY;
	status = ask_git(GIT(tree->top, "status", "--porcelain", "-z", "--untracked-files=no",
				 "--no-renames", "--ignore-submodules=untracked"),
		&printed, report);
	for (size_t at = 0; status == SIDECAR_OK && at < printed.output.length;
		at += strlen(printed.output.data + at) + 1) {
		if (!is_receipt(printed.output.data + at))
			tree->state = SDC_TREE_DIRTY;
	}
done:
	sdc_printed_free(&printed);
	return status;
}

static enum sidecar_status add(struct listing *listing, const char *name, const char *submodule)
{
	struct entry *entry = sdc_grow(listing->entries, listing->count, sizeof(*entry));

	if (!entry)
		return sdc_fail_memory(listing->report);
	listing->entries = entry;
	entry += listing->count;
	entry->name = strdup(name + strspn(name, "/"));
	if (!entry->name)
		return sdc_fail_memory(listing->report);
	snprintf(entry->submodule, sizeof(entry->submodule), "%.*s", (int)strcspn(submodule, " "),
		submodule);
	listing->count++;
	return SIDECAR_OK;
}

static enum sidecar_status list_by_walking(struct listing *listing)
{
	char *roots[] = { listing->root, NULL };
	FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	enum sidecar_status status = SIDECAR_OK;
	FTSENT *entry;

	while (walk && status == SIDECAR_OK && (errno = 0, entry = fts_read(walk))) {
		int kind = entry->fts_info;

		if (entry->fts_level > 0 && is_ignored_name(listing->tree->suite, entry->fts_name))
			fts_set(walk, entry, FTS_SKIP);
		else if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS)
			status = sdc_fail_errno(
				listing->report, entry->fts_errno, entry->fts_path, "read it");
		else if (kind == FTS_F || kind == FTS_SL || kind == FTS_SLNONE)
			status = add(listing, entry->fts_path + strlen(listing->root), "");
	}
	if (status == SIDECAR_OK && errno)
		status = sdc_fail_errno(listing->report, errno, listing->root, "list it");
	if (walk)
		fts_close(walk);
	return status;
}

/* git is run in the folder above, so that a path inside a submodule is listed too. */
static enum sidecar_status list_by_git(struct listing *listing)
{
	bool whole = strcmp(listing->root, listing->tree->top) == 0;
	const char *base = whole ? "" : sdc_base_name(listing->root);
	struct sdc_printed printed = { 0 };
	enum sidecar_status status;
	char parent[SDC_PATH_MAX];

	sdc_parent_path(parent, listing->root);
	status = ask_git(GIT(whole ? listing->root : parent, "ls-files", "-z", "-t", "--stage",
				 "--others", "--exclude-standard", "--", whole ? "." : base),
		&printed, listing->report);
	/* Each is "? NAME", or "H MODE OBJECT STAGE\tNAME". */
	for (size_t at = 0; status == SIDECAR_OK && at < printed.output.length;
		at += strlen(printed.output.data + at) + 1) {
		const char *line = printed.output.data + at, *tab = strchr(line, '\t');
		bool tracked = line[0] != '?' && tab;
		const char *name = (tracked ? tab + 1 : line + 2) + strlen(base);

		if (is_ignored(listing->tree->suite, name))
			continue;
		if (!tracked)
			listing->tree->state = SDC_TREE_DIRTY;
		status = add(listing, name,
			tracked && sdc_starts_with(line + 2, "160000 ") ? line + 9 : "");
	}
	sdc_printed_free(&printed);
	return status;
}

/* Its commit, and what has been changed since. One that is not checked out has the index's. */
static enum sidecar_status hash_submodule(const struct entry *entry, const char *path,
	struct sdc_sha256 *hash, struct sdc_report *report)
{
	struct sdc_printed printed = { 0 };
	char marker[SDC_PATH_MAX], commit[sizeof(entry->submodule)];
	enum sidecar_status status = sdc_join_path(marker, path, ".git", report);

	if (status != SIDECAR_OK || access(marker, F_OK) != 0) {
		sdc_sha256_add(hash, entry->submodule, strlen(entry->submodule));
		return status;
	}
	status = ask_git(GIT(path, "rev-parse", "--verify", "HEAD"), &printed, report);
	if (status == SIDECAR_OK) {
		first_line(commit, sizeof(commit), &printed);
		sdc_sha256_add(hash, commit, strlen(commit));
		status = ask_git(GIT(path, "diff", "--no-ext-diff", "--no-textconv", "--no-color",
					 "--binary", "HEAD", "--"),
			&printed, report);
	}
	if (status == SIDECAR_OK)
		sdc_sha256_add(hash, printed.output.data, printed.output.length);
	sdc_printed_free(&printed);
	return status;
}

static enum sidecar_status hash_file(
	const char *path, struct sdc_sha256 *hash, struct sdc_report *report)
{
	uint64_t size = 0;
	int fd = -1, error;
	enum sidecar_status status = sdc_open_input(path, &fd, &size, report);

	if (status != SIDECAR_OK)
		return status;
	error = sdc_sha256_add_file(hash, fd, 0, size);
	sdc_os_close(&fd);
	return error ? sdc_fail_errno(report, error, path, "read it") : SIDECAR_OK;
}

/* Sets @kind to f, l or m; or to 0 for a file that git still lists but that has been removed. */
static enum sidecar_status hash_entry(const struct listing *listing, const struct entry *entry,
	char *kind, struct sdc_sha256 *hash)
{
	char joined[SDC_PATH_MAX], target[SDC_PATH_MAX];
	const char *path = entry->name[0] ? joined : listing->root;
	enum sidecar_status status =
		sdc_join_path(joined, listing->root, entry->name, listing->report);
	struct stat facts;
	ssize_t length;

	*kind = 0;
	if (status != SIDECAR_OK)
		return status;
	if (lstat(path, &facts) != 0)
		return errno == ENOENT || errno == ENOTDIR
			? SIDECAR_OK
			: sdc_fail_errno(listing->report, errno, path, "read it");
	if (S_ISDIR(facts.st_mode)) {
		*kind = 'm';
		return hash_submodule(entry, path, hash, listing->report);
	}
	*kind = S_ISLNK(facts.st_mode) ? 'l' : 'f';
	if (*kind == 'f')
		return hash_file(path, hash, listing->report);
	length = readlink(path, target, sizeof(target));
	if (length < 0)
		return sdc_fail_errno(listing->report, errno, path, "read this link");
	sdc_sha256_add(hash, target, (size_t)length);
	return SIDECAR_OK;
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static enum sidecar_status hash_listing(struct listing *listing, struct sdc_digest *fingerprint)
{
	enum sidecar_status status = SIDECAR_OK;
	struct sdc_sha256 whole, one;

	qsort(listing->entries, listing->count, sizeof(*listing->entries), compare_entries);
	sdc_sha256_start(&whole);
	for (size_t i = 0; status == SIDECAR_OK && i < listing->count; i++) {
		const struct entry *entry = &listing->entries[i];
		struct sdc_digest digest;
		char kind;

		sdc_sha256_start(&one);
		status = hash_entry(listing, entry, &kind, &one);
		digest = sdc_sha256_end(&one);
		if (!kind)
			continue;
		sdc_sha256_add(&whole, &kind, 1);
		sdc_sha256_add(&whole, entry->name, strlen(entry->name) + 1);
		sdc_sha256_add(&whole, digest.bytes, sizeof(digest.bytes));
	}
	*fingerprint = sdc_sha256_end(&whole);
	return status;
}

static bool is_in_checkout(const struct sdc_tree *tree, const char *path)
{
	size_t length = strlen(tree->top);

	return length && sdc_starts_with(path, tree->top) && (!path[length] || path[length] == '/');
}

enum sidecar_status sdc_tree_fingerprint(struct sdc_tree *tree, const char *source,
	struct sdc_digest *fingerprint, struct sdc_report *report)
{
	struct listing listing = { tree, .report = report };
	char path[SDC_PATH_MAX];
	enum sidecar_status status = sdc_join_path(path, tree->suite->folder, source, report);

	if (status != SIDECAR_OK)
		return status;
	if (!realpath(path, listing.root))
		return errno == ENOENT
			? sdc_fail(report, SIDECAR_IO_ERROR, tree->suite->path,
				  "lists the source path %s, which does not exist" SDC_FIX
				  "check it out, or correct the list",
				  source)
			: sdc_fail_errno(report, errno, path, "read it");
	if (tree->top[0] && !is_in_checkout(tree, listing.root))
		tree->state = SDC_TREE_DIRTY;
	status = (is_in_checkout(tree, listing.root) ? list_by_git : list_by_walking)(&listing);
	if (status == SIDECAR_OK && listing.count == 0)
		status = sdc_fail(report, SIDECAR_UNREADABLE_INPUT, tree->suite->path,
			"lists the source path %s, which has no file that is not ignored" SDC_FIX
			"correct the list",
			source);
	if (status == SIDECAR_OK)
		status = hash_listing(&listing, fingerprint);
	for (size_t i = 0; i < listing.count; i++)
		free(listing.entries[i].name);
	free(listing.entries);
	return status;
}
