/* The readers behind code.h. Those that return int give 0 or an errno value; damage is no error. */
#ifndef SDC_BINARY_CUDA_FORMATS_H
#define SDC_BINARY_CUDA_FORMATS_H

#include "binary/cuda/code.h"

#define SDC_FATBIN_MAGIC "\x50\xed\x55\xba"
#define SDC_MAX_IMAGE (1024 * MIB)

/* Each gives NULL without memory. */
struct sdc_module *sdc_module_add(struct sdc_code *code, const struct sdc_input *input,
	enum sdc_origin origin, const char *problem);
struct sdc_image *sdc_image_add(struct sdc_module *module);

/* Reads the row of fatbins that fills the file from @start to @end. */
int sdc_fatbin_read(const struct sdc_input *input, uint64_t start, uint64_t end,
	enum sdc_origin origin, struct sdc_code *code);

/* Looks for whole fatbins among other data. */
int sdc_fatbin_find(const struct sdc_input *input, uint64_t start, uint64_t end,
	enum sdc_origin origin, struct sdc_code *code);

/* Unpacks and reads the images of the modules from @first on: the @embedded ones, or the others. */
int sdc_images_read(
	const struct sdc_input *input, struct sdc_code *code, size_t first, bool embedded);

/* One unpacked image, with a NUL after it. */
struct sdc_bytes {
	const unsigned char *data;
	size_t size;
	bool all_names;
};

/* These fill in @image from its bytes, the target as they give it included. */
int sdc_cubin_read(const struct sdc_bytes *bytes, struct sdc_image *image);
int sdc_ptx_read(const struct sdc_bytes *bytes, struct sdc_image *image);

/* Whether @text, the start of a file, begins as PTX does. */
bool sdc_ptx_begins(const char *text);

int sdc_kernel_add(const struct sdc_bytes *bytes, struct sdc_image *image, const char *name,
	size_t length, bool traps);

/* Call this after the last sdc_kernel_add(), so that the kernels can be searched. */
void sdc_image_sort_kernels(struct sdc_image *image);

#endif
