/*
 * Unpacks an archive into the stage. A link is followed in the archive's own list, never on the
 * disk, and is made only if it ends at one of the archive's files.
 */
#include <archive_entry.h>
#include <stdlib.h>
#include <string.h>

#include "pack/import.h"
#include "registry/names.h"
#include "release/zip/members.h"
#include "release/zip/remote.h"

#define MAX_LINKS 40
#define COST_PER_ENTRY (4 * KIB)
#define BY_HAND "stage the files that you need, and write the SIDECAR_SOURCE row yourself"

struct importer {
	struct sdc_imported_archive *import;
	struct sdc_remote_zip archive; /* only its name, size and report */
	int fd;
	struct sdc_reader reader;
	uint64_t inflated;
};

/* The first @length bytes of @folder and then @rest, with no "." or "a/..". Free it; or NULL. */
static char *join(const char *folder, size_t length, const char *rest)
{
	struct sdc_text path = { 0 };

	sdc_text_append(&path, folder, length);
	if (rest[0] == '/')
		sdc_text_printf(&path, "/");
	while (*rest && !path.failed) {
		const size_t part = strcspn(rest, "/"), whole = part + (rest[part] == '/');

		if (part == 2 && sdc_starts_with(rest, "..") && path.length > 1 &&
			!sdc_ends_with(path.data, "../")) {
			path.data[path.length - 1] = '\0';
			path.length = strrchr(path.data, '/')
				? (size_t)(strrchr(path.data, '/') + 1 - path.data)
				: 0;
			path.data[path.length] = '\0';
		} else if (part > 1 || (part == 1 && rest[0] != '.')) {
			sdc_text_append(&path, rest, whole);
		}
		rest += whole;
	}
	if (path.failed)
		sdc_text_free(&path);
	return path.data;
}

static size_t folder_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (size_t)(slash + 1 - path) : 0;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(((const struct sdc_imported_file *)a)->path,
		((const struct sdc_imported_file *)b)->path);
}

static int compare_names(const void *name, const void *file)
{
	return strcmp(name, ((const struct sdc_imported_file *)file)->name);
}

static struct sdc_imported_file *find_path(const struct sdc_imported_archive *import, char *path)
{
	const struct sdc_imported_file key = { .path = path };

	return bsearch(&key, import->files, import->count, sizeof(key), compare_paths);
}

bool sdc_import_has(const struct sdc_imported_archive *import, const char *name)
{
	const struct sdc_imported_file *file =
		bsearch(name, import->files, import->count, sizeof(*file), compare_names);

	return file && file->staged;
}

static enum sidecar_status refuse(const struct importer *importer, const char *cause)
{
	return sdc_fail(importer->archive.report, SIDECAR_INTEGRITY_FAILED, importer->archive.name,
		"is cut short or damaged (%s)" SDC_FIX "download it again, or check the address",
		cause);
}

/* macOS's archivers add such entries for files' attributes, also beside the top folder. */
static bool is_macos_metadata(const char *path)
{
	return sdc_starts_with(path + folder_length(path), "._");
}

static enum sidecar_status for_each_entry(struct importer *importer,
	enum sidecar_status (*visit)(struct importer *importer, struct archive_entry *entry))
{
	struct sdc_reader *reader = &importer->reader;
	enum sidecar_status status = SIDECAR_OK;
	struct archive_entry *entry;
	int more = sdc_reader_open(reader, SDC_ANY_ARCHIVE, importer->fd, 0, importer->archive.size)
		? 1
		: -1;

	while (status == SIDECAR_OK && more > 0 && (more = sdc_reader_next(reader, &entry)) > 0)
		status = archive_entry_pathname(entry) ? visit(importer, entry)
						       : refuse(importer, "a name is not UTF-8");
	if (more < 0) {
		const char *cause = sdc_reader_error_text(reader);

		status = reader->error ? sdc_fail_errno(importer->archive.report, reader->error,
						 importer->archive.name, "read it")
				       : refuse(importer, cause);
	}
	sdc_reader_close(reader);
	return status;
}

static bool is_regular(struct archive_entry *entry)
{
	return archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry) &&
		!archive_entry_symlink(entry);
}

/* libarchive reads more than a user's fetch does, which has only zlib. */
static enum sidecar_status check_fetchable(
	const struct importer *importer, struct archive_entry *entry)
{
	struct archive *archive = importer->reader.archive;
	const char *format = archive_format_name(archive), *how = NULL;

	if (archive_filter_count(archive) > 2)
		how = "compressed twice";
	else if (archive_entry_sparse_count(entry) > 0)
		how = "stored as a sparse file";
	else if (archive_format(archive) == ARCHIVE_FORMAT_ZIP && is_regular(entry) &&
		!strstr(format, "(uncompressed)") && !strstr(format, "(deflation)"))
		how = "compressed with another method than deflate";
	if (!how)
		return SIDECAR_OK;
	return sdc_fail(importer->archive.report, SIDECAR_UNREADABLE_INPUT,
		archive_entry_pathname(entry),
		"is %s in %s, so users could not fetch it from there" SDC_FIX
		"take it from another archive, or stage it yourself to ship it in your own zip",
		how, importer->archive.name);
}

static bool is_wanted(struct archive_entry *entry)
{
	return (archive_entry_hardlink(entry) || archive_entry_symlink(entry) ||
		       is_regular(entry)) &&
		!is_macos_metadata(archive_entry_pathname(entry));
}

static enum sidecar_status list_entry(struct importer *importer, struct archive_entry *entry)
{
	const char *hard = archive_entry_hardlink(entry), *soft = archive_entry_symlink(entry);
	struct sdc_imported_archive *import = importer->import;
	struct sdc_imported_file *file;
	enum sidecar_status status;

	importer->inflated +=
		COST_PER_ENTRY + MIN((uint64_t)archive_entry_size(entry), SDC_MAX_FILE_SIZE);
	status = sdc_source_check_growth(
		&importer->archive, importer->inflated, importer->archive.size, 0, BY_HAND);
	if (status != SIDECAR_OK || !is_wanted(entry))
		return status;
	status = check_fetchable(importer, entry);
	if (status != SIDECAR_OK)
		return status;
	file = sdc_grow(import->files, import->count, sizeof(*file));
	if (!file)
		return sdc_fail_memory(importer->archive.report);
	import->files = file;
	file += import->count++;
	*file = (struct sdc_imported_file){ .path = join("", 0, archive_entry_pathname(entry)) };
	if (file->path && (hard || soft))
		file->target = hard || soft[0] == '/'
			? join("", 0, hard ? hard : soft)
			: join(file->path, folder_length(file->path), soft);
	return file->path && (file->target || !(hard || soft))
		? SIDECAR_OK
		: sdc_fail_memory(importer->archive.report);
}

/* Drops the folders that every file is in. */
static enum sidecar_status name_files(const struct importer *importer)
{
	struct sdc_imported_archive *import = importer->import;
	size_t top = 0;

	if (import->count == 0)
		return sdc_fail(importer->archive.report, SIDECAR_PACKAGE_MISSING,
			importer->archive.name, "holds no file" SDC_FIX "check the address");
	qsort(import->files, import->count, sizeof(*import->files), compare_paths);
	for (const char *first = import->files[0].path, *at = first,
			*last = import->files[import->count - 1].path;
		*at && *at == last[at - first]; at++)
		top = *at == '/' ? (size_t)(at + 1 - first) : top;
	for (size_t i = 0; i < import->count; i++) {
		const char *name = import->files[i].name = import->files[i].path + top;
		const struct sdc_problem problem = sdc_check_name(name);

		if (problem.cause)
			return sdc_fail(importer->archive.report, SIDECAR_REGISTRY_INVALID, name,
				"is in %s, and cannot be staged: %s" SDC_FIX BY_HAND,
				importer->archive.name, problem.cause);
	}
	return SIDECAR_OK;
}

static enum sidecar_status make_place(
	const struct importer *importer, const char *name, char path[SDC_PATH_MAX])
{
	struct sdc_report *report = importer->archive.report;
	const enum sidecar_status status =
		sdc_join_path(path, importer->import->stage, name, report);
	char folder[SDC_PATH_MAX];
	int error;

	if (status != SIDECAR_OK)
		return status;
	sdc_parent_path(folder, path);
	error = sdc_make_folders(folder);
	return error ? sdc_fail_errno(report, error, folder, "make this folder") : SIDECAR_OK;
}

static bool has_hashes(const char *path, const struct sdc_hashes *expected)
{
	struct sdc_file_info info;
	struct sdc_hashes found;
	int fd = -1;
	const bool same = sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &info) == 0 &&
		sdc_hash_file(fd, info.size, &found) == 0 &&
		sdc_digest_equal(&found.sha256, &expected->sha256);

	sdc_os_close(&fd);
	return same;
}

static enum sidecar_status check_made(const struct importer *importer, const char *path, int error)
{
	if (error == EEXIST)
		return sdc_fail(importer->archive.report, SIDECAR_USAGE, path,
			"exists already, and %s has other bytes for it" SDC_FIX
			"remove it, or " BY_HAND,
			importer->archive.name);
	return error ? sdc_fail_errno(importer->archive.report, error, path, "write it")
		     : SIDECAR_OK;
}

static enum sidecar_status write_entry(struct importer *importer, struct archive_entry *entry)
{
	struct sdc_member_outcome outcome = { .error = 0 };
	struct sdc_imported_file *file;
	char path[SDC_PATH_MAX], *key;
	enum sidecar_status status;
	int fd = -1, error;

	if (!is_regular(entry) || !is_wanted(entry))
		return SIDECAR_OK;
	key = join("", 0, archive_entry_pathname(entry));
	if (!key)
		return sdc_fail_memory(importer->archive.report);
	file = find_path(importer->import, key);
	free(key);
	if (!file)
		return refuse(importer, "it changed while it was read");
	status = make_place(importer, file->name, path);
	if (status != SIDECAR_OK)
		return status;
	error = sdc_os_create(
		SDC_WORKING_FOLDER, path, archive_entry_perm(entry) & 0100 ? 0755 : 0644, &fd);
	file->created |= !error;
	file->staged = true;
	if (!error || error == EEXIST)
		sdc_entry_read(
			&importer->reader, (uint64_t)archive_entry_size(entry), fd, &outcome);
	if (!error)
		error = sdc_os_close(&fd);
	if (!outcome.error && outcome.damage[0])
		return refuse(importer, outcome.damage);
	if (outcome.error || (error == EEXIST && has_hashes(path, &outcome.hashes)))
		error = outcome.error;
	if (error == EEXIST && file->created)
		return sdc_fail(importer->archive.report, SIDECAR_UNREADABLE_INPUT, file->name,
			"is in %s twice, with different bytes" SDC_FIX BY_HAND,
			importer->archive.name);
	return check_made(importer, path, error);
}

/* Where the system has no links, this makes a copy. */
static int make_link(const char *name, const char *target, const char *path, const char *existing)
{
	const char *slash;
	struct sdc_text relative = { 0 };
	struct sdc_file_info info;
	int fd = -1, error;

	while ((slash = strchr(name, '/')) &&
		strncmp(name, target, (size_t)(slash + 1 - name)) == 0) {
		target += slash + 1 - name;
		name = slash + 1;
	}
	for (; (name = strchr(name, '/')); name++)
		sdc_text_printf(&relative, "../");
	sdc_text_printf(&relative, "%s", target);
	error = relative.failed ? ENOMEM
				: sdc_os_make_link(relative.data, SDC_WORKING_FOLDER, path);
	sdc_text_free(&relative);
	if (error != ENOTSUP)
		return error;
	error = sdc_os_open_regular(SDC_WORKING_FOLDER, existing, &fd, &info);
	if (!error)
		error = sdc_os_copy(fd, SDC_WORKING_FOLDER, path, info.mode);
	sdc_os_close(&fd);
	return error;
}

static enum sidecar_status write_link(
	const struct importer *importer, struct sdc_imported_file *link)
{
	const struct sdc_imported_file *file = link;
	char path[SDC_PATH_MAX], existing[SDC_PATH_MAX];
	enum sidecar_status status;
	int error;

	for (int i = 0; file && file->target && i < MAX_LINKS; i++)
		file = find_path(importer->import, file->target);
	if (!file || file->target) {
		sdc_note(importer->archive.report, link->name,
			"is left out, since it is a link that leads to no file in the archive");
		return SIDECAR_OK;
	}
	status = make_place(importer, file->name, existing);
	if (status == SIDECAR_OK)
		status = make_place(importer, link->name, path);
	if (status != SIDECAR_OK)
		return status;
	error = make_link(link->name, file->name, path, existing);
	link->created |= !error;
	link->staged = true;
	return check_made(
		importer, path, error == EEXIST && sdc_files_are_equal(path, existing) ? 0 : error);
}

enum sidecar_status sdc_import_entries(struct sdc_imported_archive *import, const char *name,
	int fd, uint64_t size, struct sdc_report *report)
{
	struct importer importer = { import, { name, size, .report = report }, .fd = fd };
	enum sidecar_status status = for_each_entry(&importer, list_entry);

	if (status == SIDECAR_OK)
		status = name_files(&importer);
	if (status == SIDECAR_OK)
		status = for_each_entry(&importer, write_entry);
	for (size_t i = 0; status == SIDECAR_OK && i < import->count; i++) {
		if (import->files[i].target)
			status = write_link(&importer, &import->files[i]);
	}
	return status;
}
