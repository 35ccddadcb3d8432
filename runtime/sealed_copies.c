#include "runtime/sealed_copies.h"

#include <stdlib.h>

#include "common/file.h"
#include "runtime/linker.h"

static enum sidecar_status create(const struct sdc_file *file, int *fd, struct sdc_report *report)
{
	int error = sdc_os_sealed_create(file->name, file->size, false, fd);

	return error ? sdc_fail_errno(report, error, file->name, "copy it to memory") : SIDECAR_OK;
}

static enum sidecar_status seal(const struct sdc_file *file, int fd, struct sdc_report *report)
{
	int error = sdc_os_sealed_finish(fd);

	return error ? sdc_fail_errno(report, error, file->name, "seal its copy") : SIDECAR_OK;
}

bool sdc_contents_is_fresh(const struct sdc_contents *contents, const struct sdc_file *file)
{
	return file->library && !(contents->loaded && contents->loaded[file->order]);
}

enum sidecar_status sdc_contents_create(struct sdc_contents *contents, struct sdc_report *report)
{
	const struct sdc_registry *registry = contents->registry;
	enum sidecar_status status = SIDECAR_OK;

	if (!contents->libraries)
		contents->libraries = sdc_descriptors_make(registry->library_count);
	if (!contents->libraries)
		return sdc_fail_memory(report);
	for (size_t i = 0; status == SIDECAR_OK && i < registry->library_count; i++) {
		if (sdc_contents_is_fresh(contents, registry->libraries[i]))
			status = create(registry->libraries[i], &contents->libraries[i], report);
	}
	return status;
}

void sdc_contents_reserve(const struct sdc_contents *contents)
{
	for (size_t i = 0; i < contents->registry->library_count; i++) {
		const struct sdc_file *library = contents->registry->libraries[i];

		if (sdc_contents_is_fresh(contents, library))
			sdc_os_sealed_reserve(contents->libraries[i], library->size);
	}
}

int sdc_contents_copy_of(const struct sdc_contents *contents, const struct sdc_file *file)
{
	return sdc_contents_is_fresh(contents, file) ? contents->libraries[file->order] : -1;
}

enum sidecar_status sdc_contents_seal(struct sdc_contents *contents, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < contents->registry->library_count; i++) {
		const struct sdc_file *library = contents->registry->libraries[i];

		if (sdc_contents_is_fresh(contents, library))
			status = seal(library, contents->libraries[i], report);
	}
	return status;
}

enum sidecar_status sdc_contents_fetch(const struct sdc_contents *contents,
	const struct sdc_file *file, int *fd, struct sdc_report *report)
{
	enum sidecar_status status = create(file, fd, report);

	if (status == SIDECAR_OK)
		status = contents->fetch(contents->source, file, *fd, report);
	if (status == SIDECAR_OK)
		status = seal(file, *fd, report);
	if (status != SIDECAR_OK)
		sdc_os_close(fd);
	return status;
}

void sdc_contents_free(struct sdc_contents *contents)
{
	const struct sdc_registry *registry = contents->registry;

	if (!registry)
		return;
	for (size_t i = 0; contents->loaded && i < registry->library_count; i++)
		sdc_linker_close(contents->loaded[i]);
	free(contents->loaded);
	sdc_descriptors_free(contents->libraries, registry->library_count);
	sdc_descriptors_free(contents->large_files, registry->file_count);
	contents->loaded = NULL;
	contents->libraries = contents->large_files = NULL;
}
