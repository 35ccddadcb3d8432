#include "runtime/check/windows/folder.h"

#include "registry/dlls.h"
#include "runtime/load/windows/linker.h"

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

static enum sidecar_status make_temporary(struct sdc_folder *folder, struct sdc_report *report)
{
	const enum sidecar_status status =
		sdc_join_path(folder->path, sdc_os_temporary_folder(), "sidecar-XXXXXX", report);
	const int error = status == SIDECAR_OK ? sdc_os_make_unique_folder(folder->path) : 0;

	if (error)
		return sdc_fail_errno(report, error, folder->path, "make this folder");
	folder->temporary = status == SIDECAR_OK;
	return status;
}

static enum sidecar_status unpack(
	struct sdc_folder *folder, const struct sdc_copies *copies, struct sdc_report *report)
{
	enum sidecar_status status = make_temporary(folder, report);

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

static struct sdc_folder *allocate(const struct sdc_registry *registry)
{
	struct sdc_folder *folder = calloc(1, sizeof(*folder));

	if (!folder)
		return NULL;
	folder->registry = registry;
	folder->fds = sdc_descriptors_make(registry->file_count);
	if (folder->fds)
		return folder;
	free(folder);
	return NULL;
}

enum sidecar_status sdc_folder_make(const struct sdc_copies *copies, const char *package,
	struct sdc_folder **made, struct sdc_report *report)
{
	struct sdc_folder *folder = *made = allocate(copies->registry);
	enum sidecar_status status;

	if (!folder)
		return sdc_fail_memory(report);
	snprintf(folder->path, sizeof(folder->path), "%s", package ? package : "");
	status = copies->large_files ? share_descriptors(folder, copies, report)
				     : unpack(folder, copies, report);
	return status == SIDECAR_OK ? find_all_code(folder, report) : status;
}

static enum sidecar_status hold_probe_copy(struct sdc_folder *folder, const struct sdc_file *probe,
	int from, struct sdc_report *report)
{
	const char *name = sdc_base_name(probe->name);
	int *fd = &folder->fds[probe - folder->registry->files];
	struct sdc_directory directory;
	struct sdc_file_info info;
	enum sidecar_status status = sdc_directory_open(&directory, folder->registry, folder->path,
		"check the antivirus program", 0, report);
	int error = status == SIDECAR_OK ? sdc_os_copy(from, directory.fd, name, 0700) : 0;

	if (status == SIDECAR_OK && !error)
		error = sdc_os_open_held(directory.fd, name, fd, &info);
	if (error)
		status = sdc_fail_errno(report, error, folder->path, "copy the probe there");
	if (status == SIDECAR_OK)
		status = sdc_directory_check_descriptor(&directory, probe, *fd, -1, report);
	sdc_directory_close(&directory);
	return status == SIDECAR_OK ? find_code(folder, probe, folder->probe, report) : status;
}

enum sidecar_status sdc_folder_copy_distant_probe(
	const struct sdc_folder *package, struct sdc_folder **copy, struct sdc_report *report)
{
	const struct sdc_file *probe = sdc_packaged_probe(package->registry);
	wchar_t fitting[MAX_PATH - sizeof("\\\\?\\UNC")];
	enum sidecar_status status;

	if (sdc_widen(package->probe, fitting, ARRAYSIZE(fitting)) == 0)
		return SIDECAR_OK;
	*copy = allocate(package->registry);
	status = *copy ? make_temporary(*copy, report) : sdc_fail_memory(report);
	return status == SIDECAR_OK
		? hold_probe_copy(*copy, probe, sdc_folder_file(package, probe), report)
		: status;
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
