#include "runtime/check/sealed_copies.h"

#include <stdlib.h>

#include "common/file.h"
#include "runtime/load/linker.h"

static enum sidecar_status create(const struct sdc_file *file, int *fd, struct sdc_report *report)
{
	int error = sdc_os_sealed_create(file->name, file->size, false, fd);

	return error ? sdc_fail_errno(report, error, file->name, "copy it to memory") : SIDECAR_OK;
}

static enum sidecar_status sealing_status(
	const struct sdc_file *file, int error, struct sdc_report *report)
{
	return error ? sdc_fail_errno(report, error, file->name, "seal its copy") : SIDECAR_OK;
}

bool sdc_copies_is_needed(const struct sdc_copies *copies, const struct sdc_file *file)
{
	return file->library && !(copies->loaded && copies->loaded[file->order]);
}

bool sdc_copies_is_shared(const struct sdc_copies *copies, const struct sdc_file *file)
{
	return file->library && copies->origins && copies->origins[file->order] != SDC_OWN_COPY;
}

static bool is_made_here(const struct sdc_copies *copies, const struct sdc_file *file)
{
	return sdc_copies_is_needed(copies, file) && !sdc_copies_is_shared(copies, file);
}

enum sidecar_status sdc_copies_create(struct sdc_copies *copies, struct sdc_report *report)
{
	const struct sdc_registry *registry = copies->registry;
	enum sidecar_status status = SIDECAR_OK;

	if (!copies->libraries)
		copies->libraries = sdc_descriptors_make(registry->library_count);
	if (!copies->libraries)
		return sdc_fail_memory(report);
	for (size_t i = 0; status == SIDECAR_OK && i < registry->library_count; i++) {
		if (is_made_here(copies, registry->libraries[i]))
			status = create(registry->libraries[i], &copies->libraries[i], report);
	}
	return status;
}

void sdc_copies_reserve(const struct sdc_copies *copies)
{
	for (size_t i = 0; i < copies->registry->library_count; i++) {
		const struct sdc_file *library = copies->registry->libraries[i];

		if (is_made_here(copies, library))
			sdc_os_sealed_reserve(copies->libraries[i], library->size);
	}
}

int sdc_copies_target(const struct sdc_copies *copies, const struct sdc_file *file)
{
	return is_made_here(copies, file) ? copies->libraries[file->order] : -1;
}

static enum sidecar_status seal_or_replace(
	struct sdc_copies *copies, const struct sdc_file *library, struct sdc_report *report)
{
	int *fd = &copies->libraries[library->order];

	if (!sdc_copies_is_shared(copies, library)) {
		int error = sdc_os_sealed_finish(*fd);

		if (error != EBUSY)
			return sealing_status(library, error, report);
	} else if (copies->origins[library->order] == SDC_SHARED_COPY) {
		return SIDECAR_OK;
	}
	sdc_os_close(fd);
	return sdc_copies_fetch(copies, library, fd, report);
}

enum sidecar_status sdc_copies_seal(struct sdc_copies *copies, struct sdc_report *report)
{
	enum sidecar_status status = SIDECAR_OK;

	for (size_t i = 0; status == SIDECAR_OK && i < copies->registry->library_count; i++) {
		const struct sdc_file *library = copies->registry->libraries[i];

		if (sdc_copies_is_needed(copies, library))
			status = seal_or_replace(copies, library, report);
	}
	return status;
}

enum sidecar_status sdc_copies_fetch(const struct sdc_copies *copies, const struct sdc_file *file,
	int *fd, struct sdc_report *report)
{
	enum sidecar_status status = create(file, fd, report);

	if (status == SIDECAR_OK)
		status = copies->fetch(copies->source, file, *fd, report);
	if (status == SIDECAR_OK)
		status = sealing_status(file, sdc_os_sealed_finish(*fd), report);
	if (status != SIDECAR_OK)
		sdc_os_close(fd);
	return status;
}

void sdc_copies_free(struct sdc_copies *copies)
{
	const struct sdc_registry *registry = copies->registry;

	if (!registry)
		return;
	for (size_t i = 0; copies->loaded && i < registry->library_count; i++)
		sdc_linker_close(copies->loaded[i]);
	free(copies->loaded);
	free(copies->origins);
	sdc_descriptors_free(copies->libraries, registry->library_count);
	sdc_descriptors_free(copies->large_files, registry->file_count);
	copies->loaded = NULL;
	copies->origins = NULL;
	copies->libraries = copies->large_files = NULL;
}
