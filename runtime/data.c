/* sidecar_file(): gives a host the verified bytes of a package's file. */
#include <stdlib.h>

#include "runtime/backend.h"

/* A process is limited to about 65,000 mappings, so smaller files go on the heap. */
#define SMALLEST_MAPPED (256 * KIB)
#define ALIGNMENT 64

struct sdc_data {
	const void *bytes;
	size_t references;
};

enum sidecar_status sdc_data_prepare(struct sidecar *backend, struct sdc_report *report)
{
	backend->data = calloc(backend->registry.file_count, sizeof(*backend->data));
	return backend->data ? SIDECAR_OK : sdc_fail_memory(report);
}

/* Windows has no aligned_alloc(). The byte before the copy says how far into its block it lies. */
static unsigned char *allocate_copy(size_t size)
{
	unsigned char *block = malloc(size + ALIGNMENT);
	size_t offset = ALIGNMENT - (uintptr_t)block % ALIGNMENT;

	if (!block)
		return NULL;
	block[offset - 1] = (unsigned char)offset;
	return block + offset;
}

static void free_copy(const unsigned char *copy)
{
	if (copy)
		free((void *)(copy - copy[-1]));
}

static void discard(const struct sdc_file *file, const void *bytes)
{
	if (file->size < SMALLEST_MAPPED)
		free_copy(bytes);
	else if (bytes)
		sdc_os_unmap(bytes, file->size);
}

static int copy_to_heap(int fd, size_t size, const void **bytes)
{
	unsigned char *copy = allocate_copy(size + 1);
	int error = copy ? sdc_os_read_at(fd, copy, size, 0) : ENOMEM;

	if (error) {
		free_copy(copy);
		return error;
	}
	copy[size] = '\0';
	*bytes = copy;
	return 0;
}

/*
 * Copies the installed file. If the package has been replaced since it was opened, this tries the
 * private folder, which may still have the old bytes.
 */
static enum sidecar_status copy_file(
	void *source, const struct sdc_file *file, int copy, struct sdc_report *report)
{
	const struct sidecar *backend = source;
	const struct sdc_startup *startup = &backend->startup;
	const struct sdc_directory *directory = &startup->directory;
	enum sidecar_status status;
	struct sdc_file_info unused;
	char path[SDC_PATH_MAX];
	int fd = -1;

	if (sdc_os_is_file_at(directory->fd, directory->path) ||
		!sdc_package_file_path(&backend->loaded, file, path) ||
		sdc_os_open_regular(SDC_WORKING_FOLDER, path, &fd, &unused) != 0)
		return startup->copies.fetch(startup->copies.source, file, copy, report);
	status = sdc_directory_check_descriptor(directory, file, fd, copy, report);
	sdc_os_close(&fd);
	return status;
}

static enum sidecar_status fetch(struct sidecar *backend, const struct sdc_file *file,
	const void **bytes, struct sdc_report *report)
{
	const struct sdc_copies copies = { &backend->registry, .fetch = copy_file,
		.source = backend };
	int fd = -1, error;
	enum sidecar_status status = sdc_copies_fetch(&copies, file, &fd, report);

	if (status != SIDECAR_OK)
		return status;
	error = file->size < SMALLEST_MAPPED ? copy_to_heap(fd, file->size, bytes)
					     : sdc_os_map(fd, file->size, bytes);
	sdc_os_close(&fd);
	return error ? sdc_fail_errno(report, error, file->name, "keep it in memory") : SIDECAR_OK;
}

/* Takes a reference to the file's bytes, storing @fresh if there are none yet. May give NULL. */
static const void *add_reference(
	struct sidecar *backend, const struct sdc_file *file, const void *fresh)
{
	struct sdc_data *data = &backend->data[file - backend->registry.files];
	const void *bytes;

	sdc_process_lock();
	if (!data->bytes)
		data->bytes = fresh;
	bytes = data->bytes;
	data->references += bytes != NULL;
	sdc_process_unlock();
	return bytes;
}

static const struct sdc_file *find_file(const struct sidecar *backend, const char *name)
{
	return backend && name ? sdc_registry_file(&backend->registry, name) : NULL;
}

struct file_request {
	struct sidecar *backend;
	const struct sdc_file *file;
	struct sdc_report *report;
	const void *bytes;
};

/* Hashing runs without the lock. If two threads fetch the same file, one copy is discarded. */
static void fetch_and_reference(void *context)
{
	struct file_request *request = context;
	const void *fresh = NULL;

	if (fetch(request->backend, request->file, &fresh, request->report) != SIDECAR_OK)
		return;
	request->bytes = add_reference(request->backend, request->file, fresh);
	if (request->bytes != fresh)
		discard(request->file, fresh);
}

enum sidecar_status sidecar_file(struct sidecar *backend, const char *name, const void **bytes,
	size_t *size, struct sidecar_error *error)
{
	struct sdc_report report = SDC_REPORT_INIT;
	struct file_request request = { backend, find_file(backend, name), &report, NULL };
	bool ran = true;

	if (!request.file || !bytes || !size)
		sdc_report_add(&report, SDC_ERROR, SIDECAR_USAGE, name,
			"the registry pins no such file, or an argument is NULL" SDC_FIX
			"give a name as the pins have it");
	else
		request.bytes = add_reference(backend, request.file, NULL);
	if (report.errors == 0 && !request.bytes)
		ran = sdc_os_call_with_stack(fetch_and_reference, &request);
	if (bytes)
		*bytes = request.bytes;
	if (size)
		*size = request.file && request.bytes ? request.file->size : 0;
	return ran ? sdc_report_verdict(&report, error) : sdc_refuse_stack(error);
}

void sidecar_file_release(struct sidecar *backend, const char *name)
{
	const struct sdc_file *file = find_file(backend, name);
	const void *unused = NULL;
	struct sdc_data *data;

	if (!file)
		return;
	data = &backend->data[file - backend->registry.files];
	sdc_process_lock();
	if (data->references > 0 && --data->references == 0) {
		unused = data->bytes;
		data->bytes = NULL;
	}
	sdc_process_unlock();
	discard(file, unused);
}

void sdc_data_free(struct sidecar *backend)
{
	for (size_t i = 0; backend->data && i < backend->registry.file_count; i++)
		discard(&backend->registry.files[i], backend->data[i].bytes);
	free(backend->data);
}
