/*
 * Reads fatbin headers. NVIDIA does not document them; the manual's page on `inspect` has the
 * observed layout.
 */
#include "binary/cuda/formats.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define MODULE_HEADER 16
#define ENTRY_HEADER 64
#define MAX_IMAGES 1024
#define MAX_PADDING 256
#define WINDOW (256 * KIB)

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO = 8 };

#define FLAG_LZ4 0x2000U
#define FLAG_ZSTD 0x8000U
#define FLAG_ARCHITECTURE 0x100000U
#define FLAG_FAMILY 0x200000U
/* Word size, debugging, host system and so on. None of them affects where the code runs. */
#define FLAGS_IGNORED 0x1000fffU
#define FLAGS_KNOWN (FLAGS_IGNORED | FLAG_LZ4 | FLAG_ZSTD | FLAG_ARCHITECTURE | FLAG_FAMILY)

/* Fills in @image from an entry header. Returns what is wrong with it, or NULL. */
static const char *parse_entry(const unsigned char *entry, struct sdc_image *image)
{
	uint64_t kind = sdc_get_le(entry, 2), capability = sdc_get_le(entry + 28, 4);
	uint64_t flags = sdc_get_le(entry + 40, 8), packed = sdc_get_le(entry + 16, 4);

	if (kind != KIND_PTX && kind != KIND_CUBIN)
		return "an image is of a kind that sidecar does not know";
	if (flags & ~(uint64_t)FLAGS_KNOWN)
		return "an image has flags that sidecar does not know";
	if (capability < 10 || capability > 999 ||
		((flags & FLAG_ARCHITECTURE) && (flags & FLAG_FAMILY)))
		return "an image names no possible target";
	image->target = (struct sdc_target){ (unsigned)capability, kind == KIND_PTX, 0 };
	if (flags & (FLAG_ARCHITECTURE | FLAG_FAMILY))
		image->target.suffix = flags & FLAG_FAMILY ? 'f' : 'a';
	image->driver = sdc_cuda_for_target(image->target);
	image->size = image->stored;
	if (!(flags & (FLAG_LZ4 | FLAG_ZSTD)))
		return NULL;
	if (packed > image->stored)
		return "an image is longer than its entry";
	image->packing = flags & FLAG_ZSTD ? SDC_COMPRESSION_ZSTD : SDC_COMPRESSION_LZ4;
	image->stored = packed;
	image->size = sdc_get_le(entry + 56, 8);
	/* Older drivers cannot unpack zstd. */
	if (flags & FLAG_ZSTD)
		image->driver = MAX(image->driver, SDC_CUDA(12, 4));
	return NULL;
}

/* Sets *complete if the entries fill the module exactly. */
static int read_entries(
	int fd, uint64_t at, uint64_t end, struct sdc_module *module, bool *complete)
{
	bool lto = false;

	while (end - at >= ENTRY_HEADER && module->image_count < MAX_IMAGES) {
		unsigned char entry[ENTRY_HEADER];
		int error = sdc_os_read_at(fd, entry, sizeof(entry), at);
		struct sdc_image image = { 0 };
		const char *problem;
		uint64_t header;

		if (error)
			return error;
		header = sdc_get_le(entry + 4, 4);
		image.stored = sdc_get_le(entry + 8, 8);
		if (header < ENTRY_HEADER || header > end - at || image.stored > end - at - header)
			break;
		image.offset = at + header;
		at = image.offset + image.stored;
		/* LTO code is input for the linker. No driver can run it. */
		if (sdc_get_le(entry, 2) == KIND_LTO) {
			lto = true;
			continue;
		}
		problem = parse_entry(entry, &image);
		if (problem)
			module->problem = problem;
		else if (sdc_image_add(module))
			module->images[module->image_count - 1] = image;
		else
			return ENOMEM;
	}
	*complete = at == end;
	if (!*complete)
		module->problem = "its entries are damaged";
	else if (lto && module->image_count == 0 && module->origin != SDC_EMBEDDED)
		module->problem = "it holds only LTO input, which must be linked before it can run";
	return 0;
}

/* Adds the module at offset *at. If it is complete, *at moves past it. */
static int read_module(const struct sdc_code_input *input, uint64_t *at, uint64_t end,
	enum sdc_module_origin origin, struct sdc_code *code, bool *complete)
{
	unsigned char header[MODULE_HEADER] = { 0 };
	struct sdc_module *module = sdc_module_add(code, input, origin, NULL);
	int error = module ? sdc_os_read_at(input->fd, header, MIN(end - *at, sizeof(header)), *at)
			   : ENOMEM;
	uint64_t size = sdc_get_le(header + 8, 8), start = *at + MODULE_HEADER;

	*complete = false;
	if (error)
		return error;
	if (memcmp(header, SDC_FATBIN_MAGIC, 4) != 0)
		module->problem = "it does not begin as a fatbin does";
	else if (start > end || size > end - start)
		module->problem = "it is cut short";
	else if (sdc_get_le(header + 4, 2) != 1 || sdc_get_le(header + 6, 2) != MODULE_HEADER)
		module->problem = "its fatbin version is one that sidecar does not know";
	else
		error = read_entries(input->fd, start, start + size, module, complete);
	if (*complete)
		*at = start + size;
	return error;
}

/* The linker puts a few zeros between modules. A longer run is a module that was erased. */
static int skip_padding(int fd, uint64_t *at, uint64_t end)
{
	unsigned char bytes[MAX_PADDING];
	size_t size = MIN(end - *at, sizeof(bytes));
	int error = sdc_os_read_at(fd, bytes, size, *at);

	for (size_t i = 0; !error && i < size && bytes[i] == 0; i++)
		++*at;
	return error;
}

int sdc_fatbin_read(const struct sdc_code_input *input, uint64_t start, uint64_t end,
	enum sdc_module_origin origin, struct sdc_code *code)
{
	bool complete = true;
	int error = 0;

	while (!error && complete && start < end) {
		error = read_module(input, &start, end, origin, code, &complete);
		if (!error && complete)
			error = skip_padding(input->fd, &start, end);
	}
	return error;
}

int sdc_fatbin_find(const struct sdc_code_input *input, uint64_t start, uint64_t end,
	enum sdc_module_origin origin, struct sdc_code *code)
{
	/* The magic number, version and header size. All three are unlikely to match by chance. */
	static const char signature[8] = SDC_FATBIN_MAGIC "\1\0\20";
	unsigned char *window = sdc_buffer(WINDOW);
	uint64_t base = start, filled = start;
	int error = window ? 0 : ENOMEM;

	while (!error && end - start >= MODULE_HEADER) {
		const unsigned char *found;
		bool complete;

		if (start + sizeof(signature) > filled) {
			base = start;
			filled = MIN(end, base + WINDOW);
			error = sdc_os_read_at(input->fd, window, filled - base, base);
			continue;
		}
		found = memchr(window + (start - base), signature[0],
			filled - start - sizeof(signature) + 1);
		start = found ? base + (uint64_t)(found - window) : filled - sizeof(signature);
		if (!found || memcmp(found, signature, sizeof(signature)) != 0) {
			start++;
			continue;
		}
		error = read_module(input, &start, end, origin, code, &complete);
		/* A program that builds fatbins may hold a lone header as a constant. Ignore it. */
		if (!error && !complete) {
			start++;
			if (code->modules[code->count - 1].image_count == 0)
				code->count--;
		}
	}
	free(window);
	return error;
}
