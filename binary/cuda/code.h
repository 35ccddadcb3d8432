/*
 * The device code in a library, object, static archive, fatbin, cubin or PTX file.
 *
 * A module is what one source file became. It has an image for each target, and the driver picks
 * one of them, so a device can run only the modules that have an image for it.
 */
#ifndef SDC_BINARY_CUDA_CODE_H
#define SDC_BINARY_CUDA_CODE_H

#include "binary/targets.h"
#include "common/report.h"

enum sdc_format {
	SDC_FORMAT_UNKNOWN,
	SDC_FORMAT_UNREAD, /* reading it failed */
	SDC_FORMAT_ELF,
	SDC_FORMAT_ARCHIVE,
	SDC_FORMAT_FATBIN,
	SDC_FORMAT_CUBIN,
	SDC_FORMAT_PTX,
	SDC_FORMAT_ZIP,
	SDC_FORMAT_FOREIGN, /* a Windows or macOS binary */
};

enum sdc_packing { SDC_PACKED_NOT, SDC_PACKED_LZ4, SDC_PACKED_ZSTD };

enum sdc_origin {
	SDC_LINKED, /* in .nv_fatbin, where the CUDA runtime registers it */
	SDC_BARE, /* a file of its own */
	SDC_EMBEDDED, /* among a binary's data, where cuobjdump does not look */
};

struct sdc_kernel {
	uint64_t key; /* a hash of the name */
	char *name; /* NULL unless it traps, or SDC_READ_ALL was asked for */
	bool traps; /* on every path */
};

struct sdc_image {
	struct sdc_target target;
	enum sdc_packing packing;
	uint64_t offset, stored, size; /* its place and bytes in the file; its bytes unpacked */
	unsigned toolkit; /* the CUDA version that made it, or 0 */
	unsigned driver; /* the CUDA version that a driver needs for it, or 0 */

	/* Only once it is unpacked: */
	bool unpacked;
	const char *problem; /* why it could not be read, or NULL */
	bool traps_unknown; /* its instruction set is not one that we read */
	bool line_info;
	struct sdc_kernel *kernels; /* by rising key */
	size_t kernel_count;
};

struct sdc_module {
	const char *file; /* as given to sdc_code_read(); not owned */
	size_t number; /* in that file, from 1 */
	enum sdc_origin origin;
	struct sdc_image *images;
	size_t image_count;
	const char *problem; /* why it may hold more or less than @images says, or NULL */
};

/* Start it as { 0 }, and free it in every case. It may gather several files. */
struct sdc_code {
	struct sdc_module *modules;
	size_t count;
};

enum sdc_depth {
	SDC_READ_TARGETS, /* only a fatbin's headers */
	SDC_READ_KERNELS, /* the images too; embedded ones only where no other holds a kernel */
	SDC_READ_ALL, /* every image, and every kernel's name */
};

struct sdc_input {
	const char *name;
	int fd;
	uint64_t size;
	enum sdc_depth depth;
	unsigned threads; /* 0: the cores allowed */
};

/* By the first bytes. */
enum sdc_format sdc_format_of(int fd, uint64_t size);

/*
 * Adds the modules of @input. It fails only for lack of memory or an I/O error: a part that is
 * damaged or unknown, or a whole file that is, becomes a module with a problem.
 */
enum sidecar_status sdc_code_read(
	const struct sdc_input *input, struct sdc_code *code, struct sdc_report *report);

void sdc_code_free(struct sdc_code *code);

/* Whether @module was read whole and has no kernel, like the one that nvcc's link step adds. */
bool sdc_module_is_empty(const struct sdc_module *module);

bool sdc_module_holds(const struct sdc_module *module, struct sdc_target target);

/* The targets of the modules that are not known to be empty, cubins first and each rising. */
struct sdc_targets sdc_code_targets(const struct sdc_code *code);

/* NULL where @image has no such kernel. */
const struct sdc_kernel *sdc_image_kernel(const struct sdc_image *image, uint64_t key);

/* Whether no image of @module before number @image has the kernel, so that it is counted once. */
bool sdc_is_first_image_with(const struct sdc_module *module, size_t image, uint64_t key);

#endif
