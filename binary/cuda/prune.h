/*
 * Removes images from a file's linked modules. The entries that stay move to the front of their
 * module, whose size field shrinks, and zeros fill the rest. So no module or other byte moves. This
 * works from the modules' places alone, whatever the format of the file around them.
 */
#ifndef SDC_BINARY_CUDA_PRUNE_H
#define SDC_BINARY_CUDA_PRUNE_H

#include "binary/cuda/code.h"

/*
 * Sets @removed in the images that are not @wanted. There, sm_NN stands for the GPUs of that
 * capability, and compute_NN for that PTX. Every module keeps at least one entry.
 */
void sdc_prune_choose(struct sdc_code *code, const struct sdc_targets *wanted);

/*
 * Copies @input, whose modules are @code, to @fd without the removed images. Returns 0, EBADMSG if
 * modules overlap, or another errno value.
 */
int sdc_prune_write(const struct sdc_code_input *input, const struct sdc_code *code, int fd);

#endif
