/* Decompresses images on several threads, in bounded memory, and lists their kernels. */
#include "binary/cuda/formats.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#include "common/file.h"
#include "common/workers.h"

#define MAX_WORKERS 8

/* Divided among the workers. Larger images are read afterwards, one at a time. */
#define MEMORY_BUDGET (12 * MIB)

struct unpack_buffer {
	unsigned char *data;
	size_t room;
};

struct unpack_worker {
	struct unpack_buffer stored, unpacked;
	const struct sdc_image *last; /* the image whose entry's data is in @unpacked, or NULL */
	ZSTD_DCtx *zstd;
	int error;
};

struct unpack_job {
	const struct sdc_code_input *input;
	struct sdc_module *modules;
	bool embedded;
	uint64_t max_image_size; /* larger images are left for the next pass */
	struct unpack_worker workers[MAX_WORKERS];
};

/* Makes room for @size bytes and a NUL. */
static bool reserve(struct unpack_buffer *buffer, size_t size)
{
	if (size >= buffer->room) {
		free(buffer->data);
		buffer->data = malloc(size + 1);
		buffer->room = buffer->data ? size + 1 : 0;
	}
	if (buffer->data)
		buffer->data[size] = '\0';
	return buffer->data;
}

static int unpack(struct unpack_worker *worker, int fd, struct sdc_image *image)
{
	struct unpack_buffer *in = &worker->stored, *out = &worker->unpacked;
	size_t size;
	int error;

	if (!reserve(out, image->size))
		return ENOMEM;
	if (image->packing == SDC_COMPRESSION_NONE)
		return sdc_os_read_at(fd, out->data, image->size, image->offset);
	if (!worker->zstd)
		worker->zstd = ZSTD_createDCtx();
	if (!worker->zstd || !reserve(in, image->stored))
		return ENOMEM;
	error = sdc_os_read_at(fd, in->data, image->stored, image->offset);
	if (error)
		return error;
	if (image->packing == SDC_COMPRESSION_ZSTD)
		size = ZSTD_decompressDCtx(
			worker->zstd, out->data, image->size, in->data, image->stored);
	else
		size = (size_t)LZ4_decompress_safe(
			(char *)in->data, (char *)out->data, (int)image->stored, (int)image->size);
	if (size != image->size)
		image->problem = "an image's compressed data is damaged";
	return 0;
}

static int parse_image(unsigned char *entry_data, bool all_names, struct sdc_image *image)
{
	unsigned char *data = entry_data + image->part.start, next = data[image->part.size];
	struct sdc_image_bytes bytes = { data, image->part.size, all_names };
	int error;

	/* The parsers need a NUL where the entry's next image may begin. */
	data[bytes.size] = '\0';
	error = image->target.ptx ? sdc_ptx_read(&bytes, image) : sdc_cubin_read(&bytes, image);
	data[bytes.size] = next;
	sdc_image_sort_kernels(image);
	return error;
}

static int read_image(
	const struct unpack_job *job, struct unpack_worker *worker, struct sdc_image *image)
{
	struct sdc_target labelled = image->target;
	int error = 0;

	if (image->size > SDC_MAX_IMAGE || image->stored > SDC_MAX_IMAGE) {
		image->problem = "an image claims to be over 1 GiB";
		return 0;
	}
	if (!worker->last || worker->last->offset != image->offset)
		error = unpack(worker, job->input->fd, image);
	worker->last = error || image->problem ? NULL : image;
	if (!worker->last)
		return error;
	error = parse_image(worker->unpacked.data, job->input->depth == SDC_READ_ALL, image);
	/*
	 * The driver goes by the target in the fatbin's entry, so that is kept. But a cubin may
	 * turn out to be for one architecture only.
	 */
	if (labelled.capability) {
		if (!image->problem && image->target.capability != labelled.capability)
			image->problem = "an image is not for the target that its entry names";
		if (!image->problem && image->target.suffix == 'a')
			labelled.suffix = 'a';
		image->target = labelled;
	}
	image->driver = MAX(image->driver, sdc_cuda_for_target(image->target));
	return error;
}

static void read_module(void *context, size_t task, unsigned number)
{
	struct unpack_job *job = context;
	struct unpack_worker *worker = &job->workers[number];
	struct sdc_module *module = &job->modules[task];

	if ((module->origin == SDC_EMBEDDED) != job->embedded)
		return;
	for (size_t i = 0; !worker->error && i < module->image_count; i++) {
		struct sdc_image *image = &module->images[i];

		if (image->unpacked || image->size > job->max_image_size)
			continue;
		image->unpacked = true;
		worker->error = read_image(job, worker, image);
		if (!module->problem)
			module->problem = image->problem;
	}
}

static int run_pass(struct unpack_job *job, size_t count, unsigned threads, uint64_t max_image_size)
{
	int error = 0;

	job->max_image_size = max_image_size;
	sdc_run_tasks(threads, count, read_module, job);
	for (unsigned i = 0; i < threads; i++) {
		struct unpack_worker *worker = &job->workers[i];

		error = error ? error : worker->error;
		free(worker->stored.data);
		free(worker->unpacked.data);
		ZSTD_freeDCtx(worker->zstd);
		*worker = (struct unpack_worker){ 0 };
	}
	return error;
}

int sdc_images_read(
	const struct sdc_code_input *input, struct sdc_code *code, size_t first, bool embedded)
{
	struct unpack_job job = { .input = input, .embedded = embedded };
	unsigned threads = sdc_thread_count(input->threads);
	int error;

	if (first == code->count)
		return 0;
	job.modules = code->modules + first;
	threads = MIN(threads, MAX_WORKERS);
	error = run_pass(&job, code->count - first, threads, MEMORY_BUDGET / MAX(threads, 1));
	return error ? error : run_pass(&job, code->count - first, 1, UINT64_MAX);
}
