/*
 * Reads fatbin headers. NVIDIA does not document them; the manual's page on `inspect` has the
 * observed layout.
 */
#include "binary/cuda/formats.h"

#include <stdlib.h>
#include <string.h>

#include "common/file.h"

#define ENTRY_HEADER 64
#define MAX_IMAGES 1024
#define MAX_SHARED_HEADER MIB
#define WINDOW (256 * KIB)

enum { KIND_PTX = 1, KIND_CUBIN = 2, KIND_LTO = 8, KIND_CONCATENATED = 256 };

#define FLAG_LZ4 0x2000U
#define FLAG_ZSTD 0x8000U
#define FLAG_ARCHITECTURE 0x100000U
#define FLAG_FAMILY 0x200000U
/* Word size, debugging, host system and so on. None of them affects where the code runs. */
#define FLAGS_IGNORED 0x1000fffU
#define FLAGS_KNOWN (FLAGS_IGNORED | FLAG_LZ4 | FLAG_ZSTD | FLAG_ARCHITECTURE | FLAG_FAMILY)

#define DAMAGED_ENTRIES "its entries are damaged"
#define UNKNOWN_FLAGS "an image has flags that sidecar does not know"

/* Reads how an entry's data is stored. Returns what is wrong with it, or NULL. */
static const char *parse_packing(const unsigned char *entry, struct sdc_image *image)
{
	uint64_t flags = sdc_get_le(entry + 40, 8), packed = sdc_get_le(entry + 16, 4);

	image->size = image->stored;
	if (flags & ~(uint64_t)FLAGS_KNOWN)
		return UNKNOWN_FLAGS;
	if (!(flags & (FLAG_LZ4 | FLAG_ZSTD)))
		return NULL;
	if (packed > image->stored)
		return "an image is longer than its entry";
	image->packing = flags & FLAG_ZSTD ? SDC_COMPRESSION_ZSTD : SDC_COMPRESSION_LZ4;
	image->stored = packed;
	image->size = sdc_get_le(entry + 56, 8);
	/* Older drivers cannot unpack zstd. */
	if (flags & FLAG_ZSTD)
		image->driver = SDC_CUDA(12, 4);
	return NULL;
}

/* Reads what an image is for. Returns what is wrong with it, or NULL. */
static const char *parse_target(const unsigned char *entry, struct sdc_image *image)
{
	uint64_t kind = sdc_get_le(entry, 2), capability = sdc_get_le(entry + 28, 4);
	uint64_t flags = sdc_get_le(entry + 40, 8);

	if (kind != KIND_PTX && kind != KIND_CUBIN)
		return "an image is of a kind that sidecar does not know";
	if (flags & ~(uint64_t)FLAGS_KNOWN)
		return UNKNOWN_FLAGS;
	if (capability < 10 || capability > 999 ||
		((flags & FLAG_ARCHITECTURE) && (flags & FLAG_FAMILY)))
		return "an image names no possible target";
	image->target = (struct sdc_target){ (unsigned)capability, kind == KIND_PTX, 0 };
	if (flags & (FLAG_ARCHITECTURE | FLAG_FAMILY))
		image->target.suffix = flags & FLAG_FAMILY ? 'f' : 'a';
	image->driver = MAX(image->driver, sdc_cuda_for_target(image->target));
	return NULL;
}

/* Adds @image, with the target that @entry names. Sets *lto instead if it is LTO code. */
static int add_image(
	const unsigned char *entry, struct sdc_image image, struct sdc_module *module, bool *lto)
{
	const char *problem;

	/* LTO code is input for the linker. No driver can run it. */
	if (sdc_get_le(entry, 2) == KIND_LTO) {
		*lto = true;
		return 0;
	}
	problem = parse_target(entry, &image);
	if (problem)
		module->problem = problem;
	else if (sdc_image_add(module))
		module->images[module->image_count - 1] = image;
	else
		return ENOMEM;
	return 0;
}

/*
 * The size of a header inside a concatenated entry, which only its last string shows: the options
 * if it has any, or else the name. Each is followed by a NUL. More than @room means that it is
 * damaged.
 */
static uint64_t inner_header_size(const unsigned char *entry, uint64_t room)
{
	uint64_t options = sdc_get_le(entry + 20, 4), name = sdc_get_le(entry + 32, 4);
	uint64_t end = name ? name + sdc_get_le(entry + 36, 4) + 1 : 0;

	if (options > room - 8)
		return UINT64_MAX;
	if (options)
		end = sdc_get_le(entry + options, 4) + sdc_get_le(entry + options + 4, 4) + 1;
	return DIV_ROUND_UP(MAX(end, ENTRY_HEADER), 8) * 8;
}

/* Adds the images that a concatenated entry lists in its @header, which has @size bytes. */
static int add_inner_images(const unsigned char *header, uint64_t size, struct sdc_image image,
	struct sdc_module *module, bool *lto)
{
	uint64_t at = sdc_get_le(header + 20, 4) + 8, used = 0;
	uint64_t left = at <= size ? sdc_get_le(header + at - 8, 4) : 0;
	int error = 0;

	/* The format came with this version, so no older driver is taken to read it. */
	image.driver = SDC_CUDA(13, 4);
	for (; !error && left > 0 && module->image_count < MAX_IMAGES && size - at >= ENTRY_HEADER;
		left--) {
		const unsigned char *entry = header + at;
		uint64_t length = inner_header_size(entry, size - at);

		image.part =
			(struct sdc_range){ sdc_get_le(entry + 4, 4), sdc_get_le(entry + 8, 8) };
		if (length > size - at || image.part.start < used ||
			image.part.start > image.size ||
			image.part.size > image.size - image.part.start ||
			(sdc_get_le(entry + 40, 8) & (FLAG_LZ4 | FLAG_ZSTD)))
			break;
		error = add_image(entry, image, module, lto);
		used = image.part.start + image.part.size;
		at += length;
	}
	if (left > 0 || at != size || used == 0)
		module->problem = DAMAGED_ENTRIES;
	return error;
}

static int read_concatenated(int fd, struct sdc_image image, struct sdc_module *module, bool *lto)
{
	uint64_t size = image.offset - image.entry.start;
	unsigned char *header;
	int error;

	if (size > MAX_SHARED_HEADER) {
		module->problem = DAMAGED_ENTRIES;
		return 0;
	}
	header = malloc(size);
	error = header ? sdc_os_read_at(fd, header, size, image.entry.start) : ENOMEM;
	if (!error)
		error = add_inner_images(header, size, image, module, lto);
	free(header);
	return error;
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
		image.entry = (struct sdc_range){ at, header + image.stored };
		image.offset = at + header;
		at += image.entry.size;
		problem = sdc_get_le(entry, 2) == KIND_LTO ? NULL : parse_packing(entry, &image);
		image.part.size = image.size;
		if (problem)
			module->problem = problem;
		else if (sdc_get_le(entry, 2) == KIND_CONCATENATED)
			error = read_concatenated(fd, image, module, &lto);
		else
			error = add_image(entry, image, module, &lto);
		if (error)
			return error;
	}
	*complete = at == end;
	if (!*complete)
		module->problem = DAMAGED_ENTRIES;
	else if (lto && module->image_count == 0 && module->origin != SDC_EMBEDDED)
		module->problem = "it holds only LTO input, which must be linked before it can run";
	return 0;
}

/* Adds the module at offset *at. If it is complete, *at moves past it. */
static int read_module(const struct sdc_code_input *input, uint64_t *at, uint64_t end,
	enum sdc_module_origin origin, struct sdc_code *code, bool *complete)
{
	unsigned char header[SDC_FATBIN_HEADER] = { 0 };
	struct sdc_module *module = sdc_module_add(code, input, origin, NULL);
	int error = module ? sdc_os_read_at(input->fd, header, MIN(end - *at, sizeof(header)), *at)
			   : ENOMEM;
	uint64_t size = sdc_get_le(header + 8, 8), start = *at + SDC_FATBIN_HEADER;

	*complete = false;
	if (error)
		return error;
	if (memcmp(header, SDC_FATBIN_MAGIC, 4) != 0)
		module->problem = "it does not begin as a fatbin does";
	else if (start > end || size > end - start)
		module->problem = "it is cut short";
	else if (sdc_get_le(header + 4, 2) != 1 || sdc_get_le(header + 6, 2) != SDC_FATBIN_HEADER)
		module->problem = "its fatbin version is one that sidecar does not know";
	else
		error = read_entries(input->fd, start, start + size, module, complete);
	if (*complete) {
		module->fatbin = (struct sdc_range){ *at, SDC_FATBIN_HEADER + size };
		*at = start + size;
	}
	return error;
}

static int skip_zeros(int fd, uint64_t *at, uint64_t end)
{
	static const unsigned char zeros[16 * KIB];
	unsigned char bytes[sizeof(zeros)];

	/* The first read is short, since there are usually few zeros or none. */
	for (size_t most = SDC_MAX_PADDING; *at < end; most = sizeof(bytes)) {
		size_t size = MIN(end - *at, most);
		int error = sdc_os_read_at(fd, bytes, size, *at);

		if (error)
			return error;
		if (memcmp(bytes, zeros, size) != 0) {
			for (size_t i = 0; bytes[i] == 0; i++)
				++*at;
			break;
		}
		*at += size;
	}
	return 0;
}

int sdc_fatbin_read(const struct sdc_code_input *input, uint64_t start, uint64_t end,
	enum sdc_module_origin origin, struct sdc_code *code)
{
	bool complete = true;
	int error = 0;

	while (!error && complete && start < end) {
		error = read_module(input, &start, end, origin, code, &complete);
		if (!error && complete)
			error = skip_zeros(input->fd, &start,
				origin == SDC_LINKED ? end : MIN(end, start + SDC_MAX_PADDING));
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

	while (!error && end - start >= SDC_FATBIN_HEADER) {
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
