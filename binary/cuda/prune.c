#include "binary/cuda/prune.h"

#include <stdlib.h>
#include <string.h>

#include "binary/cuda/coverage.h"
#include "binary/cuda/formats.h"
#include "common/file.h"

#define CHUNK (256 * KIB)

/*
 * Every cubin that the GPU can run stays, not only the nearest: cuBLAS needs that. So does any
 * other of the same major version, which NVIDIA does not promise for a Tegra chip but its driver
 * may load. PTX stays only if the driver would have to compile it.
 */
static bool may_load(const struct sdc_module *module, struct sdc_target target, unsigned capability)
{
	const struct sdc_image *chosen =
		sdc_module_choose(module, (struct sdc_machine){ capability, 0 });

	if (target.ptx)
		return chosen && chosen->target.ptx &&
			chosen->target.capability == target.capability &&
			sdc_target_runs_on(target, capability);
	return sdc_target_runs_on(target, capability) ||
		(target.suffix != 'a' && target.capability <= capability &&
			target.capability / 10 == capability / 10);
}

static bool is_wanted(
	const struct sdc_module *module, struct sdc_target target, const struct sdc_targets *wanted)
{
	for (size_t i = 0; i < wanted->count; i++) {
		if (wanted->items[i].ptx ? sdc_target_equal(target, wanted->items[i])
					 : may_load(module, target, wanted->items[i].capability))
			return true;
	}
	return false;
}

/* Images that were compressed together stay together. */
static void keep_entry(struct sdc_module *module, const struct sdc_image *image)
{
	for (size_t i = 0; i < module->image_count; i++) {
		if (module->images[i].entry.start == image->entry.start)
			module->images[i].removed = false;
	}
}

static void choose_in_module(struct sdc_module *module, const struct sdc_targets *wanted)
{
	const struct sdc_image *smallest = module->images;
	bool kept = false;

	for (size_t i = 0; i < module->image_count; i++)
		module->images[i].removed = true;
	for (size_t i = 0; i < module->image_count; i++) {
		const struct sdc_image *image = &module->images[i];

		if (image->entry.size < smallest->entry.size)
			smallest = image;
		if (image->removed && is_wanted(module, image->target, wanted)) {
			keep_entry(module, image);
			kept = true;
		}
	}
	/* The CUDA runtime registers every module, so each must remain a valid fatbin. */
	if (!kept)
		keep_entry(module, smallest);
}

void sdc_prune_choose(struct sdc_code *code, const struct sdc_targets *wanted)
{
	for (size_t m = 0; m < code->count; m++) {
		if (code->modules[m].origin == SDC_LINKED && code->modules[m].image_count > 0)
			choose_in_module(&code->modules[m], wanted);
	}
}

struct copy {
	int from, to;
	uint64_t read, written; /* the two positions; @written is never ahead */
	unsigned char *chunk;
	int error;
};

static void copy_until(struct copy *copy, uint64_t end)
{
	if (!copy->error && end < copy->read)
		copy->error = EBADMSG;
	while (!copy->error && copy->read < end) {
		size_t size = MIN(end - copy->read, CHUNK);

		copy->error = sdc_os_read_at(copy->from, copy->chunk, size, copy->read);
		if (!copy->error)
			copy->error = sdc_os_write_at(copy->to, copy->chunk, size, copy->written);
		copy->read += size;
		copy->written += size;
	}
}

static void catch_up_with_zeros(struct copy *copy)
{
	memset(copy->chunk, 0, MIN(copy->read - copy->written, CHUNK));
	while (!copy->error && copy->written < copy->read) {
		size_t size = MIN(copy->read - copy->written, CHUNK);

		copy->error = sdc_os_write_at(copy->to, copy->chunk, size, copy->written);
		copy->written += size;
	}
}

/* Entries that are no image, such as LTO code, are copied too. */
static void copy_module(struct copy *copy, const struct sdc_module *module)
{
	uint64_t entries = module->fatbin.start + SDC_FATBIN_HEADER;
	unsigned char size[8];

	copy_until(copy, module->fatbin.start);
	for (size_t i = 0; i < module->image_count; i++) {
		const struct sdc_image *image = &module->images[i];

		if (!image->removed || image->entry.start < copy->read)
			continue;
		copy_until(copy, image->entry.start);
		copy->read += image->entry.size;
	}
	copy_until(copy, module->fatbin.start + module->fatbin.size);
	sdc_put_le(size, sizeof(size), copy->written - entries);
	if (!copy->error)
		copy->error = sdc_os_write_at(copy->to, size, sizeof(size), entries - sizeof(size));
	catch_up_with_zeros(copy);
}

int sdc_prune_write(const struct sdc_code_input *input, const struct sdc_code *code, int fd)
{
	struct copy copy = { input->fd, fd, .chunk = sdc_buffer(CHUNK) };

	if (!copy.chunk)
		return ENOMEM;
	for (size_t m = 0; !copy.error && m < code->count; m++) {
		if (code->modules[m].origin == SDC_LINKED)
			copy_module(&copy, &code->modules[m]);
	}
	copy_until(&copy, input->size);
	free(copy.chunk);
	return copy.error;
}
