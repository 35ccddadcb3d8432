#include "runtime/windows/folder.h"

#include "registry/dlls.h"
#include "runtime/windows/linker.h"

static enum sidecar_status share_descriptors(
	struct sdc_folder *folder, const struct sdc_copies *copies, struct sdc_report *report)
{
	for (size_t i = 0; i < folder->registry->file_count; i++) {
		const struct sdc_file *file = &folder->registry->files[i];
		const int fd =
			file->library ? copies->libraries[file->order] : copies->large_files[i];
		const int error = fd >= 0 ? sdc_os_duplicate(fd, &folder->fds[i]) : 0;

		if (error)
			return sdc_fail_errno(report, error, file->name, "keep it open");
	}
	return SIDECAR_OK;
}

static enum sidecar_status unpack_file(const struct sdc_folder *folder,
	const struct sdc_copies *copies, const struct sdc_file *file, struct sdc_report *report)
{
	char path[SDC_PATH_MAX], parent[SDC_PATH_MAX];
	enum sidecar_status status = sdc_join_path(path, folder->path, file->name, report);
	int fd = -1, error;

	if (status != SIDECAR_OK)
		return status;
	sdc_parent_path(parent, path);
	error = sdc_make_folders(parent);
	if (!error)
		error = sdc_os_create(SDC_WORKING_FOLDER, path, 0600, &fd);
	if (error)
		return sdc_fail_errno(report, error, path, "create it");
	status = copies->fetch(copies->source, file, fd, report);
	sdc_os_close(&fd);
	return status;
}

/* A file cannot be held while it is open for writing, so it is hashed again once it is held. */
static enum sidecar_status hold_unpacked(struct sdc_folder *folder, struct sdc_report *report)
{
	struct sdc_directory directory;
	struct sdc_copies held = sdc_directory_copies(&directory, folder->registry);
	enum sidecar_status status = sdc_directory_open(&directory, folder->registry, folder->path,
		"check the antivirus program", 0, report);

	if (status == SIDECAR_OK)
		status = sdc_directory_open_libraries(&directory, &held, report);
	if (status == SIDECAR_OK)
		status = sdc_directory_open_large_files(&directory, &held, report);
	if (status == SIDECAR_OK)
		status = sdc_directory_hash_and_copy(&directory, &held, NULL, report);
	if (status == SIDECAR_OK)
		status = share_descriptors(folder, &held, report);
	sdc_copies_free(&held);
	sdc_directory_close(&directory);
	return status;
}

static enum sidecar_status unpack(
	struct sdc_folder *folder, const struct sdc_copies *copies, struct sdc_report *report)
{
	enum sidecar_status status =
		sdc_join_path(folder->path, sdc_os_temporary_folder(), "sidecar-XXXXXX", report);
	const int error = status == SIDECAR_OK ? sdc_os_make_unique_folder(folder->path) : 0;

	if (error)
		return sdc_fail_errno(report, error, folder->path, "make this folder");
	folder->temporary = status == SIDECAR_OK;
	for (size_t i = 0; status == SIDECAR_OK && i < folder->registry->file_count; i++)
		status = unpack_file(folder, copies, &folder->registry->files[i], report);
	return status == SIDECAR_OK ? hold_unpacked(folder, report) : status;
}

/* Code is run by its final path, since a link on the way to it could be changed. */
static enum sidecar_status find_code(const struct sdc_folder *folder, const struct sdc_file *file,
	char path[SDC_PATH_MAX], struct sdc_report *report)
{
	const int error = sdc_path_of_file(sdc_folder_file(folder, file), path);

	if (error)
		return sdc_fail_errno(report, error, file->name, "find its path");
	if (sdc_dll_compare(sdc_base_name(path), sdc_base_name(file->name)) != 0)
		return sdc_fail(report, SIDECAR_PACKAGE_INCOMPLETE, file->name,
			"is a link to %.400s, and Windows would load it under that name" SDC_FIX
			"put the file itself there",
			path);
	return SIDECAR_OK;
}

static enum sidecar_status find_all_code(struct sdc_folder *folder, struct sdc_report *report)
{
	const struct sdc_registry *registry = folder->registry;
	const struct sdc_file *probe = sdc_packaged_probe(registry);
	enum sidecar_status status =
		probe ? find_code(folder, probe, folder->probe, report) : SIDECAR_OK;
	char unused[SDC_PATH_MAX];

	for (size_t i = 0; status == SIDECAR_OK && i < registry->library_count; i++)
		status = find_code(folder, registry->libraries[i], unused, report);
	return status;
}

enum sidecar_status sdc_folder_make(const struct sdc_copies *copies, const char *package,
	struct sdc_folder **made, struct sdc_report *report)
{
	struct sdc_folder *folder = *made = calloc(1, sizeof(*folder));
	enum sidecar_status status;

	if (!folder)
		return sdc_fail_memory(report);
	folder->registry = copies->registry;
	folder->fds = sdc_descriptors_make(copies->registry->file_count);
	if (!folder->fds)
		return sdc_fail_memory(report);
	snprintf(folder->path, sizeof(folder->path), "%s", package ? package : "");
	status = copies->large_files ? share_descriptors(folder, copies, report)
				     : unpack(folder, copies, report);
	return status == SIDECAR_OK ? find_all_code(folder, report) : status;
}

void sdc_folder_free(struct sdc_folder *folder)
{
	if (!folder)
		return;
	sdc_descriptors_free(folder->fds, folder->registry->file_count);
	if (folder->temporary)
		sdc_os_remove_tree(folder->path);
	free(folder);
}
