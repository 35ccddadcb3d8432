/* The control flow of a cubin's machine code, from Maxwell to Blackwell. */
#ifndef SDC_BINARY_CUDA_SASS_H
#define SDC_BINARY_CUDA_SASS_H

#include "binary/cuda/flow.h"

/* A call whose target the loader fills in. */
struct sdc_sass_link {
	size_t place;
	struct sdc_move move;
};

/* The sections' instructions are numbered in one row, with one spare place after each section. */
struct sdc_sass {
	unsigned capability;
	const unsigned char **sections;
	size_t *starts; /* the first place of each section, and then the number of places */
	size_t section_count;
	struct sdc_sass_link *links; /* by rising place */
	size_t link_count;
	uint64_t
		assert_slot; /* where constant bank 4 holds __assertfail's address, or UINT64_MAX */
};

/* The bytes in an instruction; 0 for an instruction set that is not known. */
size_t sdc_sass_width(unsigned capability);

/* Whether the @size bytes at @code have a trap instruction anywhere. */
bool sdc_sass_has_trap(unsigned capability, const unsigned char *code, size_t size);

int sdc_sass_compare_links(const void *a, const void *b);

/* For sdc_flow.decode, with a struct sdc_sass as the context. */
struct sdc_move sdc_sass_decode(const void *context, size_t place);

#endif
